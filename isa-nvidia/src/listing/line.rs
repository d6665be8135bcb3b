//! Splits lines into statements, and takes off the columns that tools put around an instruction.

use std::cell::Cell;

use super::{Checked, fault};
use crate::sass::{self, Arch, Control};

pub(super) enum Statement<'a> {
    Label(&'a str),
    /// With its operands.
    Directive(&'a str, &'a str),
    Instruction(Row<'a>),
    /// Half of the encoding of the last instruction.
    Encoding(u64),
    /// The heading of a function.
    Function(&'a str),
    /// A rule or a prompt, after which there may be prose again.
    Break,
    Prose(&'a str),
}

#[derive(Default)]
pub(super) struct Row<'a> {
    pub text: &'a str,
    /// As the listing has it.
    pub address: Option<u64>,
    pub control: Option<Control>,
    /// The low half comes first.
    pub encoding: [Option<u64>; 2],
}

type Sink<'a, 's> = &'s mut dyn FnMut(Statement<'a>) -> Checked<'a>;

pub(super) fn read<'a>(text: &'a str, sink: Sink<'a, '_>) -> Checked<'a> {
    let (mut rest, is_maxwell) = (text, Cell::new(false));
    let sink = &mut |statement| {
        if let Statement::Directive(".target", target) = statement {
            is_maxwell.set(target.parse().is_ok_and(Arch::is_maxwell));
        }
        sink(statement)
    };
    while !rest.is_empty() {
        rest = rest.trim_start();
        // Only a comment that starts a line can go on to the next.
        let line = rest.split('\n').next().unwrap_or_default();
        if line.starts_with("/*") && !line.contains("*/") {
            let unclosed = || fault(line, "this comment has no end");
            rest = rest.split_once("*/").ok_or_else(unclosed)?.1;
            continue;
        }
        rest = &rest[line.len()..];
        read_line(line.trim_end(), is_maxwell.get(), sink)?;
    }
    Ok(())
}

fn read_line<'a>(line: &'a str, is_maxwell: bool, sink: Sink<'a, '_>) -> Checked<'a> {
    if let Some(statement) = heading(line).or_else(|| csv_row(line)) {
        return sink(statement);
    }
    let (mut rest, mut row, mut in_table) = (line, Row::default(), false);
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ";{}".contains(c));
        if rest.is_empty() || rest.starts_with("//") || rest.starts_with('#') {
            return Ok(());
        }
        if let Some(comment) = rest.strip_prefix("/*") {
            let unclosed = || fault(rest, "this comment has no end on its line");
            let (inside, after) = comment.split_once("*/").ok_or_else(unclosed)?;
            row.address = row.address.or(u64::from_str_radix(inside.trim(), 16).ok());
            let mut halves = inside.split_whitespace().filter_map(encoding_half);
            halves.try_for_each(|half| sink(Statement::Encoding(half)))?;
            rest = after;
            continue;
        }
        let word = first_word(rest);
        let mut after = &rest[word.len()..];
        if let Some(control) = control(word, is_maxwell)? {
            row.control = Some(control);
        } else if word.starts_with(|c: char| c.is_ascii_digit())
            && let Some(address) = column(word, &mut after)
        {
            (row.address, in_table) = (address.or(row.address), true);
        } else if word == "=>" || in_table && word.starts_with('<') {
            // cuda-gdb marks the present instruction, and follows an address with `<name+16>:`.
            after = rest
                .split_once(">:")
                .filter(|_| in_table)
                .map_or(after, |it| it.1);
        } else if let Some(label) = word.strip_suffix(':').filter(|_| !is_prose(after)) {
            sink(Statement::Label(label))?;
        } else if word.starts_with('.') {
            let end = comment_start(after).unwrap_or(after.len());
            let operands = after[..end].trim().trim_end_matches(';');
            return sink(Statement::Directive(word, operands));
        } else if row.address.is_some() || row.control.is_some() || is_instruction(rest) {
            let mut text = &rest[..text_end(rest)];
            after = &rest[text.len()..];
            if in_table {
                (text, after) = (before_metrics(text), "");
            }
            // Braces hold a pair of instructions that issue together.
            let is_second = text.matches('}').count() > text.matches('{').count();
            row.text = text
                .rsplit_once('}')
                .filter(|_| is_second)
                .map_or(text, |it| it.0)
                .trim_end();
            sink(Statement::Instruction(std::mem::take(&mut row)))?;
            // nvdisasm's notes, such as the targets of an indirect branch.
            if after.starts_with(['(', '&', '?']) {
                after = after.split_once(';').map_or("", |(_, after)| after);
            }
        } else {
            return sink(Statement::Prose(rest));
        }
        rest = after;
    }
}

pub(super) fn first_word(text: &str) -> &str {
    let mut words = text.split(|c: char| c.is_whitespace() || c == ';');
    words.next().unwrap_or_default()
}

fn is_prose(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(char::is_alphabetic)
        && !first_word(text).contains(':')
        && !is_instruction(text)
}

/// Whether `text` starts with what is meant as an instruction, though it may be misspelt.
pub fn is_instruction(text: &str) -> bool {
    let is_register = |token: &str| {
        let token = token.to_ascii_uppercase();
        let number = token.trim_start_matches('U').strip_prefix(['R', 'P']);
        number.is_some_and(|it| matches!(it, "Z" | "T") || it.parse::<u8>().is_ok())
    };
    let text = text[..text_end(text)].trim();
    let word = first_word(text);
    if matches!(control(word, false), Ok(Some(_))) {
        return true;
    }
    if let Some(guard) = word.strip_prefix('@') {
        return is_register(guard.trim_start_matches('!'));
    }
    let mnemonic = word.split('.').next().unwrap_or_default();
    let mut operands = text[word.len()..].split(|c: char| !c.is_ascii_alphanumeric());
    let is_capitals = mnemonic.starts_with(|c: char| c.is_ascii_uppercase())
        && (mnemonic.bytes()).all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == b'_');
    sass::is_mnemonic(mnemonic)
        || (is_capitals || sass::is_mnemonic(&mnemonic.to_ascii_uppercase()))
            && operands.find(|it| !it.is_empty()).is_some_and(is_register)
}

/// Where an instruction's text gives way to its semicolon, a comment or a note.
fn text_end(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends = |&at: &usize| {
        matches!(
            bytes[at..],
            [b';' | b'&' | b'?' | b'#', ..] | [b'/', b'/' | b'*', ..] | [b'(', b'*', ..]
        )
    };
    (0..bytes.len()).find(ends).unwrap_or(bytes.len())
}

fn comment_start(operands: &str) -> Option<usize> {
    let strings_end = operands.rfind('"').unwrap_or(0);
    let starts = ["//", "/*"].map(|mark| operands[strings_end..].find(mark));
    Some(strings_end + starts.into_iter().flatten().min()?)
}

/// The lines that `cuobjdump`, Triton, shells and Markdown put between functions.
fn heading(line: &str) -> Option<Statement<'_>> {
    if let Some(target) = line.strip_prefix("code for ") {
        return Some(Statement::Directive(".target", target.trim()));
    }
    if let Some(rest) = line.strip_prefix("Function") {
        let name = rest.trim_start().strip_prefix(':')?.trim();
        return (!name.is_empty()).then_some(Statement::Function(name));
    }
    let starts = ["...", "---", "===", "```", "$ ", "Fatbin ", "End of "];
    let is_break = starts.iter().any(|start| line.starts_with(start)) || line.ends_with('$');
    is_break.then_some(Statement::Break)
}

fn encoding_half(word: &str) -> Option<u64> {
    let digits = word.strip_prefix("0x").filter(|it| it.len() == 16)?;
    u64::from_str_radix(digits, 16).ok()
}

/// Control codes in the form that `disasm --control` and CuAssembler have, or in Triton's.
/// Those of Maxwell are in maxas's, which looks like Triton's and counts differently.
fn control(word: &str, is_maxwell: bool) -> Checked<'_, Option<Control>> {
    if word.bytes().filter(|&byte| byte == b':').count() != 4 || word.contains("::") {
        return Ok(None);
    }
    let codes = word.trim_start_matches('[').trim_end_matches(']');
    let wrong = |why| fault(word, format!("these control codes are wrong: {why}"));
    match is_maxwell && !codes.starts_with('B') {
        true => Control::from_maxas(codes).map(Some).map_err(wrong),
        false => codes.parse().map(Some).map_err(wrong),
    }
}

/// A profiler's column of addresses, or of line numbers. Nsight Compute splits an address in two.
fn column(word: &str, after: &mut &str) -> Option<Option<u64>> {
    let digits = word.trim_end_matches(':');
    if !digits.starts_with('0') && digits.parse::<u32>().is_ok() {
        return Some(None);
    }
    let mut address = u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok()?;
    let next = first_word(after.trim_start());
    if let (8, 8, Ok(low)) = (word.len(), next.len(), u64::from_str_radix(next, 16)) {
        (address, *after) = (address << 32 | low, &after.trim_start()[next.len()..]);
    }
    Some(Some(address))
}

/// A table's further columns follow a tab or several spaces, where no operand is due.
fn before_metrics(text: &str) -> &str {
    let (mut end, mut words) = (0, usize::from(!text.starts_with('@')));
    loop {
        end += first_word(&text[end..]).len();
        let next = text[end..].trim_start();
        let gap = &text[end..text.len() - next.len()];
        let is_number = next.starts_with(|c: char| c.is_ascii_digit()) || first_word(next) == "-";
        let is_due = text[..end].ends_with(',')
            || ["0x", "-0x", "`", ","]
                .iter()
                .any(|it| next.starts_with(it))
            || words <= 1 && !is_number;
        if next.is_empty() || gap != " " && !is_due {
            return &text[..end];
        }
        (end, words) = (end + gap.len(), words + 1);
    }
}

/// A row of a profiler's export, in which an address comes before the instruction.
fn csv_row(line: &str) -> Option<Statement<'_>> {
    let is_row = line.starts_with('"') || line.split_once(',')?.0.bytes().all(is_of_number);
    let (mut rest, mut address) = (Some(line).filter(|_| is_row)?, None);
    while !rest.is_empty() {
        let field;
        (field, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_at(rest.find(',').unwrap_or(rest.len())),
        };
        rest = rest.strip_prefix(',').unwrap_or(rest);
        let field = field.trim();
        if is_instruction(field) {
            let text = field[..text_end(field)].trim_end();
            let row = Row::default();
            return Some(Statement::Instruction(Row {
                text,
                address,
                ..row
            }));
        }
        let word = first_word(field);
        address = address.or(column(word, &mut &field[word.len()..]).flatten());
    }
    None
}

fn is_of_number(byte: u8) -> bool {
    byte.is_ascii_hexdigit() || byte == b'x'
}
