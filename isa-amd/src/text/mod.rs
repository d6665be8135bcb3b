//! The assembler: LLVM's syntax, or a listing, becomes a linked code object.
//!
//! A pass reads the whole text, and takes what lies ahead from the pass before. Passes repeat until
//! two agree, and only the last one's errors count. Instructions come from the rows that decode them.

mod assume;
mod cursor;
mod descriptor;
mod directive;
mod elf;
mod expression;
mod instruction;
mod listing;
mod macros;
mod metadata;
mod sections;
mod symbols;
mod target;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use warpsim_sim::module::{Assembled, Error, Source, SourceError};

use self::cursor::{Cursor, Result, invalid, lines, without_comments};
use self::descriptor::Described;
use self::expression::Specifier;
use self::instruction::Encoded;
pub use self::instruction::is_instruction;
use self::listing::{Listing, Shown};
use self::sections::Sections;
use self::symbols::Symbols;
use self::target::Target;
use crate::Arch;

/// Each further pass settles one more link in a chain of symbols that refer ahead.
const MAX_PASSES: usize = 32;

/// Assembles LLVM's assembly syntax, or a listing by `llvm-objdump`.
pub fn assemble(source: &Source) -> Result<Assembled> {
    let code = without_comments(source.text)?;
    let target = Target::of(&code, source.arch)?;
    let Some(at) = macros::first_use(&code) else {
        return assemble_plain(source, &code, &target);
    };
    macros::check_repeats(&code)?;
    let text = &macros::expand(source, &target, at)?;
    let expanded = Source { text, ..*source };
    let assembled =
        without_comments(text).and_then(|code| assemble_plain(&expanded, &code, &target));
    assembled.map_err(|SourceError { at, mut error }| {
        if let (Some(at), Error::Invalid(message) | Error::Unsupported(message)) = (at, &mut error)
        {
            let start = text[..at.start].rfind('\n').map_or(0, |end| end + 1);
            let line = text[start..].lines().next().unwrap_or_default().trim();
            *message += &format!(", in `{line}`, which `llvm-mc` has made of the text");
        }
        SourceError { at: None, error }
    })
}

fn assemble_plain(source: &Source, code: &str, target: &Target) -> Result<Assembled> {
    let is_listing = source.text.lines().any(|line| Shown::after(line).is_some());
    let (mut symbols, mut addresses, mut encoded) = Default::default();
    for left in (0..MAX_PASSES).rev() {
        let mut pass = Pass {
            text: source.text,
            arch: target.processor.arch,
            target,
            symbols,
            sections: Sections::new(addresses),
            previous: None,
            pushed: Vec::new(),
            specifier: None,
            encoded,
            descriptors: Vec::new(),
            described: HashSet::new(),
            metadata: Vec::new(),
            listing: is_listing.then(Listing::new),
            error: None,
        };
        pass.define(source.defines)?;
        pass.read(code);
        let warnings = pass.assume_kernels(source.path).unwrap_or_else(|error| {
            pass.note(error);
            Vec::new()
        });
        if pass.symbols.are_settled() && pass.sections.are_settled() {
            return pass.finish(code, warnings);
        }
        if let Some(error) = pass.error.filter(|_| left == 0) {
            return Err(error);
        }
        (addresses, symbols, encoded) =
            (pass.sections.lay_out(), pass.symbols.after(), pass.encoded);
    }
    Err(nowhere(Error::Invalid(
        "the values of its symbols never settle: one depends on itself".into(),
    )))
}

fn nowhere(error: Error) -> SourceError {
    SourceError { at: None, error }
}

/// One reading of the text.
struct Pass<'a> {
    /// With its comments. Cursors read a copy that has spaces for them.
    text: &'a str,
    arch: Arch,
    target: &'a Target,
    symbols: Symbols<'a>,
    sections: Sections<'a>,
    /// The sections that `.previous` and `.popsection` go back to.
    previous: Option<usize>,
    pushed: Vec<Option<usize>>,
    /// That of the expression which is being read.
    specifier: Option<Specifier>,
    /// The instructions so far, in any pass, that use no symbol.
    encoded: HashMap<&'a str, Encoded>,
    descriptors: Vec<Described<'a>>,
    described: HashSet<&'a str>,
    /// Each block's first line and contents.
    metadata: Vec<[Range<usize>; 2]>,
    listing: Option<Listing<'a>>,
    error: Option<SourceError>,
}

impl<'a> Pass<'a> {
    /// Keeps the first error. A symbol that is not defined comes before what its lack has led to.
    fn note(&mut self, error: SourceError) {
        let undefined = self.symbols.undefined.take();
        self.error.get_or_insert(undefined.unwrap_or(error));
    }

    fn define(&mut self, defines: &'a [(String, String)]) -> Result<()> {
        let digits = self.arch.name()[3..]
            .chars()
            .filter_map(|digit| digit.to_digit(16));
        let names = [
            ".amdgcn.gfx_generation_number",
            ".amdgcn.gfx_generation_minor",
            ".amdgcn.gfx_generation_stepping",
        ];
        for (name, value) in names
            .into_iter()
            .zip(digits)
            .chain(instruction::NEXT_FREE.map(|name| (name, 0)))
        {
            self.symbols.raise(name, value);
        }
        for (name, value) in defines {
            let mut cursor = Cursor::new(value, 0);
            let assigned = self
                .assign(name, false, &mut cursor)
                .and_then(|()| cursor.expect_end());
            if let Some(problem) = assigned.err().or(self.symbols.undefined.take()) {
                return Err(nowhere(Error::Invalid(format!(
                    "in the value given for `{name}`: {}",
                    problem.error
                ))));
            }
        }
        Ok(())
    }

    fn read(&mut self, code: &'a str) {
        let mut lines = lines(code).filter(|line| !line.is_empty());
        while let Some(mut line) = lines.next() {
            let done = match line.peek() {
                ".end" => return,
                block @ (".amdhsa_kernel" | ".amdgpu_metadata") => {
                    let (at, end) = (line.span(), format!(".end_{}", &block[1..]));
                    let mut last = None;
                    let inside = lines.by_ref().take_while(|line| {
                        last = (line.peek() == end).then(|| line.at());
                        last.is_none()
                    });
                    let inside: Vec<_> = inside.collect();
                    match (last, line.word()) {
                        (None, _) => Err(invalid(at, format!("this block has no `{end}`"))),
                        (_, ".amdhsa_kernel") => self.kernel_block(line, &inside),
                        (Some(last), _) => {
                            self.metadata.push([at.clone(), at.end..last]);
                            line.expect_end()
                        }
                    }
                }
                _ => self
                    .listed(line)
                    .and_then(|listed| if listed { Ok(()) } else { self.statement(line) }),
            };
            if let Some(error) = done.err().or_else(|| self.symbols.undefined.take()) {
                self.note(error);
            }
        }
    }

    /// Labels, and then an assignment, a directive, an instruction or nothing.
    fn statement(&mut self, mut line: Cursor<'a>) -> Result<()> {
        while !line.is_empty() {
            let mut ahead = line;
            let name = ahead
                .name()
                .map_err(|_| line.expected("an instruction, a directive or a label"))?;
            if ahead.eat("=") {
                return self
                    .assign(name, false, &mut ahead)
                    .and_then(|()| ahead.expect_end());
            } else if ahead.eat(":") {
                self.symbols
                    .define(name, self.sections.here(), true, ahead.since(line.at()))?;
                line = ahead;
            } else if line.peek().starts_with('.') {
                return self.directive(&mut line);
            } else {
                return self.instruction(line);
            }
        }
        Ok(())
    }

    fn finish(self, code: &str, warnings: Vec<String>) -> Result<Assembled> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let notes = self
            .metadata
            .iter()
            .cloned()
            .map(|[at, block]| metadata::note(code, block, at, &self.described));
        let binary = self.code_object(&notes.collect::<Result<Vec<_>>>()?);
        Ok(Assembled {
            binaries: vec![binary.map_err(nowhere)?],
            warnings,
        })
    }
}
