//! The rest of cuBLAS, and the libraries beside it that cannot run either.

use super::status;
use crate::runtime::abi::{Call, Plain};
use crate::runtime::link::Exports;

/// Functions that take a handle or a descriptor of ours. The patterns make a few more names than exist.
const REST: &str = "
    cublas{S,D,C,Z}{axpy,copy,nrm2,asum,rot{,g,m,mg},scal,swap,ger{,c,u},dot{c,u}}_v2{,_64}
    cublas{S,D,C,Z}{gbmv,{h,s}{b,p}mv,{he,sy}{mm,mv,r,r2,rk,r2k},{h,s}pr{,2},t{b,p,r}{m,s}v,tr{m,s}m}_v2{,_64}
    cublas{{Sc,Dz}{asum,nrm2},{Cs,Zd}{rot,scal},I{s,d,c,z}am{ax,in}}_v2{,_64}
    cublas{S,D,C,Z}{dgmm,geam,{he,sy}rkx,{gemm,gemv,trsm,gemmGrouped}Batched,gemvStridedBatched}{,_64}
    cublas{S,D,C,Z}{{gels,geqrf,getr{f,i,s},matinv}Batched,t{pttr,rttp}}
    cublas{C,Z}{gem{m,v}_v2,gemmStridedBatched,gemm3m{,Ex,{,Strided}Batched},gemmEx,{he,sy}rk{,3m}Ex}{,_64}
    cublas{{S,D}{gemm_v2,gemv_v2,dot_v2},{S,D,H}gemmStridedBatched,Hgemm,{Sgemm,Gemm{,StridedBatched},Dot}Ex}_64
    cublas{{Asum,Axpy,Copy,Dotc,Iam{ax,in},Nrm2,Rot{,g,m,mg},Scal,Swap,Gemm{,Grouped}Batched}Ex,HgemmBatched}{,_64}
    cublas{HS{H,S},TS{S,T}}gemv{,Strided}Batched{,_64} cublasGet{AtomicsMode,SmCountTarget}
    cublas{Get,Set}{Emulation{SpecialValuesSupport,Strategy},FixedPointEmulation{Mantissa{BitCountPointer,BitOffset,Control},MaxMantissaBitCount}}
    cublasLtMatmulAlgo{Check,GetIds,Init} cublasLt{Matmul{Desc,Preference},MatrixLayout}GetAttribute cublasLtMatrixTransform";

pub fn list(exports: &mut Exports) {
    exports.add(REST, |call: Call| {
        status(call.refuse("cuBLAS, but for its products of real matrices and vectors"))
    });
    // Each library has its own number for "not supported".
    exports.add("cudnnCreate", |call| refuse(call, "cuDNN", 3000));
    exports.add("cufft{Create,Plan{1d,2d,3d,Many}}", |call| {
        refuse(call, "cuFFT", 16)
    });
    exports.add("cusolver{Dn,Sp}Create", |call| refuse(call, "cuSOLVER", 9));
    exports.add("cusparseCreate", |call| refuse(call, "cuSPARSE", 10));
}

fn refuse(call: Call, library: &str, code: i32) -> Plain<i32> {
    Plain(call.refuse(library).unwrap_or(code))
}
