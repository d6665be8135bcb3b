//! Finding a kernel or a variable by its symbol or by its name in the source.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use crate::error::input;
use crate::{Error, Result, words};

/// A symbol as C++ spells it, with its parameter types; any other symbol as it is.
pub(crate) fn signature(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new())
}

/// The same without parameter types: `shapes::sized<4>`.
pub(crate) fn plain(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_params())
}

fn demangle(symbol: &str, options: DemangleOptions) -> String {
    // Without the prefix, a C name such as `f` would be read as a type.
    let parsed = symbol
        .starts_with("_Z")
        .then(|| Symbol::new(symbol).ok())
        .flatten();
    let text = parsed.and_then(|parsed| {
        let mut text = Bounded(String::new());
        let written = parsed.structured_demangle(&mut text, &options.no_return_type());
        written.ok().map(|()| text.0)
    });
    text.unwrap_or_else(|| symbol.to_owned())
}

/// A text that fails past 256 KiB. A symbol can refer to its own parts, and so stand for gigabytes.
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.0 += more;
        (self.0.len() <= 256 << 10).then_some(()).ok_or(fmt::Error)
    }
}

/// The index of the kernel that `name` means; with `None`, of the only kernel.
pub(super) fn kernel<'a>(
    name: Option<&str>,
    symbols: impl ExactSizeIterator<Item = &'a str> + Clone,
) -> Result<usize> {
    match (name, symbols.len()) {
        (_, 0) => Err(input!("the module has no kernels")),
        (Some(name), _) => find("kernel", name, symbols),
        (None, 1) => Ok(0),
        (None, count) => {
            let choices = words::list(symbols.map(signature));
            Err(input!(
                "the module has {count} kernels; name one of {choices}"
            ))
        }
    }
}

/// The index of the one symbol that `name` means. `what` is "kernel" or "global".
pub(crate) fn find<'a>(
    what: &str,
    name: &str,
    symbols: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize> {
    if let Some(index) = symbols.clone().position(|symbol| symbol == name) {
        return Ok(index);
    }
    let squeeze = |text: &str| text.replace(' ', "");
    let wanted = squeeze(name);
    let plain_names: Vec<_> = symbols.clone().map(plain).collect();
    // From the fullest spelling down: the first that fits anything decides.
    let spellings: [fn(&str, &str) -> String; 5] = [
        |symbol, _| signature(symbol),
        |_, plain| plain.to_owned(),
        |_, plain| untemplated(plain).to_owned(),
        |_, plain| unqualified(plain).to_owned(),
        |_, plain| untemplated(unqualified(plain)).to_owned(),
    ];
    for spell in spellings {
        let all = symbols.clone().zip(&plain_names).enumerate();
        let fits: Vec<_> = all
            .filter(|(_, (s, plain))| squeeze(&spell(s, plain)) == wanted)
            .collect();
        match fits[..] {
            [] => {}
            [(index, _)] => return Ok(index),
            _ => {
                let choices = words::list(fits.iter().map(|(_, (symbol, _))| signature(symbol)));
                return Err(input!(
                    "`{name}` fits several {what}s; choose one of {choices}"
                ));
            }
        }
    }
    let qualified = name.contains("::");
    let short = plain_names
        .iter()
        .map(|plain| untemplated(if qualified { plain } else { unqualified(plain) }));
    let mut known: Vec<_> = if name.starts_with("_Z") {
        symbols.collect()
    } else {
        short.collect()
    };
    known.sort_unstable();
    known.dedup();
    Err(Error::Input(words::unknown(what, name, known)))
}

fn untemplated(plain: &str) -> &str {
    plain.split('<').next().unwrap_or(plain)
}

fn unqualified(plain: &str) -> &str {
    &plain[untemplated(plain)
        .rfind("::")
        .map_or(0, |colons| colons + 2)..]
}
