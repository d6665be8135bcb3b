//! Where each pane goes, for any size of terminal.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph};

use super::panes::{self, plain};
use super::screen::{Pane, Screen};
use crate::debug::PROMPT;

/// From this width, source and assembly are side by side.
const WIDE: u16 = 120;
const KEYS: &str = " F1 help  F5 <<  F6 back  F7 step  F8 >>  Tab pane  F2 zoom  ^D quit ";

fn places(area: Rect, screen: &Screen) -> Vec<(Pane, Rect)> {
    if screen.is_zoomed && screen.fresh <= 1 {
        return vec![(screen.selected, area)];
    }
    // The console grows to show a long answer whole, and the lower panes give way first.
    let latest = screen.output.iter().rev().take(screen.fresh);
    let rows: usize = latest
        .map(|line| panes::wrapped(line, area.width).len())
        .sum();
    let least = (area.height / 7).max(3);
    let console = (rows + 1).clamp(least.into(), usize::from(area.height.max(least))) as u16;
    let [above, console] = Layout::vertical([Fill(1), Length(console)]).areas(area);
    if screen.is_zoomed {
        return vec![(screen.selected, above), (Pane::Console, console)];
    }
    let lower = if above.height >= 16 { 4 } else { 0 };
    let lanes = if above.height >= 11 { 5 } else { 0 };
    let [code, lanes, lower] = Layout::vertical([Fill(10), Fill(lanes), Fill(lower)]).areas(above);
    let [source, assembly] = match area.width >= WIDE {
        true => Layout::horizontal([Fill(4), Fill(5)])
            .spacing(1)
            .areas(code),
        false => Layout::vertical([Fill(2), Fill(3)]).areas(code),
    };
    let [warps, memory] = Layout::horizontal([Fill(1), Fill(1)])
        .spacing(1)
        .areas(lower);
    Pane::ALL
        .into_iter()
        .zip([source, assembly, lanes, warps, memory, console])
        .collect()
}

fn status(screen: &mut Screen) -> String {
    let position = screen
        .debugger
        .whereabouts()
        .0
        .map_or(String::new(), |it| format!("[{it}] "));
    let (timeline, thread) = (screen.debugger.timeline(), screen.debugger.thread_name());
    let (now, record) = (timeline.now(), &timeline.record);
    format!(
        " {position}{thread}  {now}/{}  {} on {}",
        record.instructions, record.name, record.gpu
    )
}

pub fn draw(frame: &mut Frame, screen: &mut Screen, is_busy: bool) {
    let [top, middle, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    frame.render_widget(Paragraph::new(plain(&status(screen))).reversed(), top);
    for (pane, area) in places(middle, screen)
        .into_iter()
        .filter(|it| it.1.height > 0)
    {
        let (is_selected, mut block) = (
            pane == screen.selected,
            Block::new()
                .borders(Borders::TOP)
                .border_style(Style::new().dim()),
        );
        let inside = block.inner(area);
        if is_selected || pane == Pane::Console && screen.fresh > 4 {
            screen.page = inside.height;
        }
        let (title, lines) = panes::contents(screen, pane, inside);
        let title = Span::raw(format!(" {} ", plain(&title))).not_dim().bold();
        block = block.title(if is_selected { title.cyan() } else { title });
        if pane == Pane::Console || screen.is_zoomed {
            block = block.title(Line::raw(KEYS).right_aligned());
        }
        frame.render_widget(Paragraph::new(lines).block(block), area);
    }
    let (before, after) = match is_busy {
        true => ("running; Ctrl-C stops it ".into(), String::new()),
        false => (
            plain(&format!("{PROMPT}{}", screen.prompt.before)),
            plain(&screen.prompt.after),
        ),
    };
    let column = Span::raw(&before).width().min(u16::MAX.into()) as u16;
    let hidden = column.saturating_sub(bottom.width.saturating_sub(1));
    frame.render_widget(Paragraph::new(before + &after).scroll((0, hidden)), bottom);
    frame.set_cursor_position((bottom.x + column - hidden, bottom.y));
}
