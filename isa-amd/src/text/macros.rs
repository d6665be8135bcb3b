//! Macros, conditionals, repetition and included files, which `llvm-mc` expands to plain text.

use std::env;
use std::fs::DirEntry;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::tempfile;
use warpsim_sim::module::{Error, Source, SourceError};

use super::cursor::{Result, invalid, lines, unsupported};
use super::expression::integer;
use super::target::Target;

const MAX_REPEATS: u64 = 4_000_000;
const MAX_MEMORY: u64 = 256 << 20;
const MAX_OUTPUT: u64 = 64 << 20;
const MAX_SECONDS: u64 = 20;

const DIRECTIVES: [&str; 8] = [
    ".macro",
    ".rept",
    ".rep",
    ".irp",
    ".irpc",
    ".include",
    ".incbin",
    ".altmacro",
];

/// Where `code` first needs expanding, if it does.
pub(super) fn first_use(code: &str) -> Option<Range<usize>> {
    lines(code).find_map(|mut line| {
        while line.word_before(":").is_some() {}
        let (start, word) = (line.at(), line.word());
        let is = |directive: &&str| word.eq_ignore_ascii_case(directive);
        (word.starts_with(".if") || DIRECTIVES.iter().any(is)).then(|| line.since(start))
    })
}

/// The newest `llvm-mc-N` on PATH. Debian installs releases so, and its `llvm-mc` may be years older.
fn numbered() -> Option<String> {
    let files = env::split_paths(&env::var_os("PATH")?)
        .filter_map(|folder| folder.read_dir().ok())
        .flatten()
        .flatten()
        .collect::<Vec<_>>();
    let release = |file: &DirEntry| {
        file.file_name()
            .to_str()?
            .strip_prefix("llvm-mc-")?
            .parse::<u32>()
            .ok()
    };
    Some(format!(
        "llvm-mc-{}",
        files.iter().filter_map(release).max()?
    ))
}

/// `at` is the first use.
pub(super) fn expand(source: &Source, target: &Target, at: Range<usize>) -> Result<String> {
    run("llvm-mc", source, target, at.clone()).or_else(|error| match numbered() {
        Some(program) => run(&program, source, target, at),
        None => Err(error),
    })
}

fn run(program: &str, source: &Source, target: &Target, at: Range<usize>) -> Result<String> {
    let mut command = Command::new(program);
    command.args([
        "-triple=amdgcn-amd-amdhsa",
        "--no-warn",
        "-mcpu",
        &target.processor.name(),
    ]);
    command.args(["-mattr", &target.features]);
    if let Some(folder) = source.path.and_then(Path::parent) {
        command.arg("-I").arg(Path::new(".").join(folder));
    }
    command.args(
        source
            .defines
            .iter()
            .map(|(name, value)| format!("--defsym={name}={value}")),
    );
    confine(&mut command);
    let done = communicate(command, source.text);
    let directive = &source.text[at.clone()];
    let done = done.map_err(|error| match error.kind() {
        ErrorKind::NotFound => unsupported(at.clone(), format!("`{directive}` needs `llvm-mc`, which is not on PATH; install LLVM, or expand the text first")),
        _ => unsupported(at.clone(), format!("`{directive}` needs `llvm-mc`, which cannot be run: {error}")),
    })?;
    let errors = String::from_utf8_lossy(&done.stderr);
    let processor = target.processor.name();
    match done.status.success() {
        _ if errors.contains("not a recognized processor") => Err(unsupported(
            at,
            format!("`{directive}` needs an `llvm-mc` that knows {processor}"),
        )),
        _ if done.status.code().is_none() && !errors.contains(": error: ") => Err(invalid(
            at,
            format!(
                "`llvm-mc` died while it expanded the text; it has at most {} MiB of memory, \
                 {} MiB of output and {MAX_SECONDS} s",
                MAX_MEMORY >> 20,
                MAX_OUTPUT >> 20
            ),
        )),
        true => Ok(String::from_utf8_lossy(&done.stdout).into_owned()),
        false => Err(complaint(source.text, &errors)),
    }
}

/// A line can ask for a billion repetitions.
fn confine(command: &mut Command) {
    let limits = [
        (libc::RLIMIT_DATA, MAX_MEMORY),
        (libc::RLIMIT_FSIZE, MAX_OUTPUT),
        (libc::RLIMIT_CPU, MAX_SECONDS),
        (libc::RLIMIT_CORE, 0),
    ];
    let set = move || {
        for (resource, most) in limits {
            let (rlim_cur, rlim_max) = (most, most);
            // SAFETY: it only reads the structure. It fails where the limit is lower already.
            unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur, rlim_max }) };
        }
        Ok(())
    };
    // SAFETY: `set` makes system calls and nothing else.
    unsafe { command.env("LLVM_DISABLE_SYMBOLIZATION", "1").pre_exec(set) };
}

/// Runs a command on `input`. Its output is a file, since the limit on size holds for no pipe.
fn communicate(mut command: Command, input: &str) -> io::Result<Output> {
    let (mut given, mut made) = (tempfile()?, tempfile()?);
    given.write_all(input.as_bytes())?;
    given.rewind()?;
    let command = command.stdin(given).stdout(made.try_clone()?);
    let mut child = command.stderr(Stdio::piped()).spawn()?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    // It goes on after an error, until it finds this closed.
    let errors = child.stderr.take().expect("it is piped");
    errors.take(64 << 10).read_to_end(&mut stderr)?;
    let status = child.wait()?;
    made.rewind()?;
    made.read_to_end(&mut stdout)?;
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

/// Refuses at once what `llvm-mc` would take seconds over, where the counts are plain numbers.
pub(super) fn check_repeats(code: &str) -> Result<()> {
    let mut counts = vec![1];
    for mut line in lines(code) {
        let (at, outer) = (line.span(), counts[counts.len() - 1]);
        let count = match line.word() {
            ".rept" | ".rep" => integer(line.rest()).map_or(1, i64::unsigned_abs),
            ".irp" | ".irpc" => 1,
            ".endr" if counts.len() > 1 => {
                counts.pop();
                continue;
            }
            _ => continue,
        };
        if *counts.push_mut(count.saturating_mul(outer)) > MAX_REPEATS {
            return Err(invalid(
                at,
                format!("a line is repeated at most {MAX_REPEATS} times"),
            ));
        }
    }
    Ok(())
}

/// `llvm-mc`'s first error, at the first place in `text` that it names for it.
fn complaint(text: &str, errors: &str) -> SourceError {
    let from_first = errors.lines().skip_while(|line| !line.contains("error: "));
    let message = from_first.clone().next().unwrap_or(errors.trim());
    let place = |line: &str| {
        let mut numbers = line
            .strip_prefix("<stdin>:")?
            .split(':')
            .map(|number| number.parse::<usize>().ok()?.checked_sub(1));
        let (row, column) = (numbers.next()??, numbers.next()??);
        let start: usize = text.split_inclusive('\n').take(row).map(str::len).sum();
        Some(text.floor_char_boundary(start + column))
    };
    match from_first.filter_map(place).next() {
        Some(at) if message.starts_with('<') => invalid(
            at..at,
            format!(
                "llvm-mc: {}",
                message
                    .split_once("error: ")
                    .map_or(message, |parts| parts.1)
            ),
        ),
        at => SourceError {
            at: at.map(|at| at..at),
            error: Error::Invalid(format!("llvm-mc: {message}")),
        },
    }
}
