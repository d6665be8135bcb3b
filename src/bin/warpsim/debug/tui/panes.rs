//! The title and the visible lines of each pane.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use warpsim::trace::number::{Type, ranges};
use warpsim::trace::replay::{Register, Value};
use warpsim_sim::ir::Usage;

use super::screen::{Pane, Screen};
use crate::terminal::printable;

type Contents = (String, Vec<Line<'static>>);

const CURRENT: Style = Style::new().green().bold();
/// With a `*` too, for terminals without colour.
const CHANGED: Style = Style::new().yellow().bold();
const NAME_WIDTH: usize = 6;
/// How far memory that is in no buffer scrolls.
const MOST_ELEMENTS: usize = 1 << 16;

/// Text that takes its own cells, and no more.
pub fn plain(text: &str) -> String {
    printable(text).replace('\t', "    ").replace('\n', " ")
}

pub fn wrapped(line: &str, width: u16) -> Vec<String> {
    let letters = Vec::from_iter(plain(line).chars());
    let rows = letters.chunks(width.max(1).into()).map(String::from_iter);
    rows.chain(letters.is_empty().then(String::new)).collect()
}

/// The rows to show of so many, round `middle` but for the pane's scrolling, which it keeps in range.
fn window(
    screen: &mut Screen,
    pane: Pane,
    (middle, count): (usize, usize),
    height: u16,
) -> Range<usize> {
    let (scroll, last) = (
        &mut screen.scrolls[pane as usize],
        count.saturating_sub(height.into()),
    );
    let usual = middle.saturating_sub(usize::from(height) / 2).min(last) as i64;
    let first = (usual + *scroll).clamp(0, last as i64);
    *scroll = first - usual;
    first as usize..count.min(first as usize + usize::from(height))
}

fn note(text: impl ToString, area: Rect) -> Vec<Line<'static>> {
    let rows = wrapped(&text.to_string(), area.width).into_iter();
    rows.map(|row| Line::raw(row).dim()).collect()
}

/// A line of code, after its marks and what numbers it.
fn code_line(is_current: bool, has_breakpoint: bool, label: String, text: &str) -> Line<'static> {
    let style = if is_current { CURRENT } else { Style::new() };
    Line::from_iter([
        if has_breakpoint { "B" } else { " " }.red().bold(),
        Span::styled(if is_current { ">" } else { " " }, style),
        plain(&label).dim(),
        Span::styled(plain(text), style),
    ])
}

fn cell(text: String, width: usize, has_changed: bool, style: Style) -> Span<'static> {
    match has_changed {
        true => Span::styled(
            format!("{:>width$}", format!("*{text}")),
            style.patch(CHANGED),
        ),
        false => Span::styled(format!("{text:>width$}"), style),
    }
}

/// Hexadecimal goes without its prefix, so that more fits.
fn short(ty: Type, bits: u64) -> String {
    ty.show(bits).trim_start_matches("0x").into()
}

pub fn contents(screen: &mut Screen, pane: Pane, area: Rect) -> Contents {
    match pane {
        Pane::Source => source(screen, area),
        Pane::Assembly => assembly(screen, area),
        Pane::Lanes => lanes(screen, area),
        Pane::Warps => warps(screen, area),
        Pane::Memory => memory(screen, area),
        Pane::Console => {
            let rows = Vec::from_iter(
                screen
                    .output
                    .iter()
                    .flat_map(|line| wrapped(line, area.width)),
            );
            let shown = window(screen, pane, (rows.len(), rows.len()), area.height);
            (
                "output".into(),
                rows[shown].iter().cloned().map(Line::raw).collect(),
            )
        }
    }
}

fn source(screen: &mut Screen, area: Rect) -> Contents {
    let (code, cursor) = (
        screen.debugger.timeline().code.clone(),
        screen.debugger.cursor(),
    );
    let (before, after) = code
        .target
        .lines
        .split_at(code.index(cursor.map_or(0, |it| it.0)));
    let Some((file, own)) = after
        .iter()
        .chain(before.iter().rev())
        .find_map(|it| it.source.as_ref())
    else {
        return (
            "source".into(),
            note(
                "The kernel has no line information: compile with -lineinfo or -g.",
                area,
            ),
        );
    };
    let title = format!("{}:{own}", file.rsplit('/').next().unwrap_or(file));
    let text = match screen.debugger.source_text(file) {
        Ok(text) => text,
        Err(error) => return (title, note(error, area)),
    };
    let (lines, marks) = (
        Vec::from_iter(text.lines()),
        screen.debugger.breakpoint_indices(),
    );
    let shown = window(
        screen,
        Pane::Source,
        ((*own as usize).saturating_sub(1), lines.len()),
        area.height,
    );
    let line = |at: usize| {
        let is_here = |&index: &u32| {
            code.line(index)
                .source
                .as_ref()
                .is_some_and(|it| it.1 == at as u64 + 1 && it.0 == *file)
        };
        let is_current = cursor.is_some_and(|it| is_here(&it.0));
        code_line(
            is_current,
            marks.iter().any(is_here),
            format!("{:>4} ", at + 1),
            lines[at],
        )
    };
    (title, shown.map(line).collect())
}

fn assembly(screen: &mut Screen, area: Rect) -> Contents {
    let (code, own) = (
        screen.debugger.timeline().code.clone(),
        screen.debugger.cursor().map(|it| it.0),
    );
    let (lines, marks) = (&code.target.lines, screen.debugger.breakpoint_indices());
    let middle = code.index(own.unwrap_or(0));
    let shown = window(screen, Pane::Assembly, (middle, lines.len()), area.height).map(|at| {
        let label = format!("{:04x} {} ", lines[at].offset, lines[at].control);
        code_line(
            own.is_some() && at == middle,
            marks.contains(&(at as u32)),
            label,
            &lines[at].text,
        )
    });
    (
        format!("assembly of {}", lines[middle].function),
        shown.collect(),
    )
}

fn lanes(screen: &mut Screen, area: Rect) -> Contents {
    let Some((index, active)) = screen.debugger.cursor() else {
        return (
            "lanes".into(),
            note(
                "The warp in focus has not started, or its block has left.",
                area,
            ),
        );
    };
    let (code, focus, ty) = (
        screen.debugger.timeline().code.clone(),
        screen.debugger.spot().thread.lane as usize,
        screen.lane_type,
    );
    let (now, before) = (
        screen.now.registers.clone(),
        screen.before.registers.clone(),
    );
    let word = |value: &Value, lane: usize| match value {
        Value::Lanes(words) => u64::from(words[lane]),
        Value::Word(word) => u64::from(*word),
        Value::Flag(bits) => bits >> lane & 1,
    };
    let old = |register: &Register| before.iter().find(|it| it.0 == *register).map(|it| &it.1);
    // First what has changed, and what the next instruction uses.
    let operands = Vec::from_iter(
        [Usage::Read, Usage::Written]
            .into_iter()
            .flat_map(|usage| code.uses(index, usage)),
    );
    let mut rows = Vec::from_iter(&now);
    rows.sort_by_key(|(register, value)| {
        (
            old(register).is_none_or(|it| it == value),
            !operands.contains(&register),
        )
    });
    let rows = &rows[window(
        screen,
        Pane::Lanes,
        (0, rows.len()),
        area.height.saturating_sub(1),
    )];

    let text = |value: &Value, lane| match value {
        Value::Flag(_) => word(value, lane).to_string(),
        _ => short(ty, word(value, lane)),
    };
    let all = 0..code.lanes() as usize;
    let widest = rows
        .iter()
        .flat_map(|row| all.clone().map(|lane| text(&row.1, lane).len()))
        .max();
    let width = widest.unwrap_or(0).max(2) + 2;
    let count = (usize::from(area.width).saturating_sub(NAME_WIDTH) / width).clamp(1, all.len());
    let first = (focus / count * count).min(all.len() - count);
    let style = |lane: usize| {
        if active >> lane & 1 == 0 {
            Style::new().dim()
        } else {
            Style::new()
        }
    };
    let row = |name: Span<'static>, cell: &dyn Fn(usize) -> Span<'static>| {
        Line::from_iter([name].into_iter().chain((first..first + count).map(cell)))
    };
    let heading = |lane: usize| match lane == focus {
        true => Span::styled(format!("{:>width$}", format!(">{lane}")), CURRENT),
        false => format!("{lane:>width$}").dim(),
    };
    let values = rows.iter().map(|(register, value)| {
        let (name, old) = (
            format!("{:NAME_WIDTH$}", register.name),
            old(register).filter(|&it| it != value),
        );
        let has_changed = |lane| old.is_some_and(|old| word(old, lane) != word(value, lane));
        let name = Span::styled(name, old.map_or(Style::new(), |_| CHANGED));
        row(name, &|lane| {
            cell(text(value, lane), width, has_changed(lane), style(lane))
        })
    });
    let lines = [row(Span::raw(" ".repeat(NAME_WIDTH)), &heading)]
        .into_iter()
        .chain(values);
    (
        format!("lanes as {}, active {}", ty.name, ranges(active)),
        lines.collect(),
    )
}

fn warps(screen: &mut Screen, area: Rect) -> Contents {
    let (all, focus) = (
        screen.debugger.warp_list(),
        screen.debugger.spot().thread.warp,
    );
    let shown = window(
        screen,
        Pane::Warps,
        (focus.warp as usize, all.len()),
        area.height,
    );
    let lines = all[shown].iter().map(|(id, state)| {
        let (mark, style) = if *id == focus {
            ('>', CURRENT)
        } else {
            (' ', Style::new())
        };
        Line::styled(
            plain(&format!("{mark}{}:{} {state}", id.block, id.warp)),
            style,
        )
    });
    ("warps".into(), lines.collect())
}

fn memory(screen: &mut Screen, area: Rect) -> Contents {
    let title = format!("memory at {}", screen.watched.1);
    let elements = match screen.elements() {
        Ok(elements) => elements,
        Err(error) => return (title, note(error, area)),
    };
    // The start of the memory sets the columns, so that they stay as it scrolls.
    let sample = screen.now.memory.iter().flat_map(|it| &it.1);
    let width = sample
        .map(|&bits| short(elements.ty, bits).len())
        .max()
        .unwrap_or(0)
        .max(4)
        + 2;
    let name_width = screen.debugger.element_name(elements, 0).len() + 3;
    let in_row = 1
        << (usize::from(area.width).saturating_sub(name_width) / width)
            .max(1)
            .ilog2();
    let count = elements
        .count()
        .map_or(MOST_ELEMENTS, |count| count as usize);
    let rows = window(
        screen,
        Pane::Memory,
        (0, count.div_ceil(in_row)),
        area.height,
    );
    let before = screen.before.memory.as_ref().filter(|it| it.0 == elements);
    let lines = rows.map_while(|row| {
        let first = row * in_row;
        let all = screen
            .debugger
            .element_bits(elements, first as i64, in_row.min(count - first));
        let name = format!(
            "{:name_width$}",
            plain(&screen.debugger.element_name(elements, first as i64))
        )
        .dim();
        let cells = all.iter().zip(first..).map(|(bits, at)| {
            let has_changed = before
                .and_then(|it| it.1.get(at))
                .is_some_and(|old| old != bits);
            cell(short(elements.ty, *bits), width, has_changed, Style::new())
        });
        (!all.is_empty()).then(|| Line::from_iter([name].into_iter().chain(cells)))
    });
    (format!("{title}, as {}", elements.ty.name), lines.collect())
}
