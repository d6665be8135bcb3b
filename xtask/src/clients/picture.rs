//! Writes `docs/debugger.svg`: the screen of `debug --tui` in the tutorial, as tmux has it.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use super::terminal::Terminal;
use crate::tools;

const SIZE: [u32; 2] = [132, 30];
/// Of a character, in pixels.
const CELL: [usize; 2] = [7, 15];
const MARGIN: usize = 8;
const BACKGROUND: &str = "#16181d";
const COLOURS: [&str; 8] = [
    BACKGROUND, "#f07178", "#9ece6a", "#ffcb6b", "#82aaff", "#c792ea", "#7dcfff", "#d8dee9",
];

#[derive(Clone, Copy, Default)]
struct Pen {
    colour: Option<usize>,
    is_bold: bool,
    is_dim: bool,
    is_reversed: bool,
}

impl Pen {
    /// Obeys the parameters of an escape sequence that ends in `m`.
    fn select(&mut self, parameters: &str) {
        let mut numbers = parameters.split(';').map(|it| it.parse().unwrap_or(0));
        while let Some(number) = numbers.next() {
            match number {
                0 => *self = Pen::default(),
                1 => self.is_bold = true,
                2 => self.is_dim = true,
                7 => self.is_reversed = true,
                30..=37 => self.colour = Some(number - 30),
                38 => self.colour = numbers.nth(1).map(|it| it % COLOURS.len()),
                39 => self.colour = None,
                _ => {}
            }
        }
    }

    fn draw(self, svg: &mut String, [column, row]: [usize; 2], text: &str) {
        let (x, y) = (MARGIN + column * CELL[0], MARGIN + row * CELL[1]);
        let (mut colour, length) = (COLOURS[self.colour.unwrap_or(7)], |text: &str| {
            text.chars().count() * CELL[0]
        });
        if self.is_reversed {
            let _ = write!(
                svg,
                r#"<rect x="{x}" y="{y}" width="{}" height="{}" fill="{colour}"/>"#,
                length(text),
                CELL[1]
            );
            colour = BACKGROUND;
        }
        let (x, text) = (x + length(text) - length(text.trim_start()), text.trim());
        if !text.is_empty() {
            let style = [
                (self.is_bold, r#" font-weight="bold""#),
                (self.is_dim, r#" opacity=".55""#),
            ];
            let _ = write!(
                svg,
                r#"<text x="{x}" y="{}" textLength="{}" fill="{colour}"{}>{}</text>"#,
                y + CELL[1] * 3 / 4,
                length(text),
                String::from_iter(style.iter().filter(|it| it.0).map(|it| it.1)),
                text.replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace(' ', "\u{a0}"),
            );
        }
    }
}

pub fn run() -> Result<()> {
    let terminal = Terminal::open(&tools::warpsim()?, SIZE)?;
    let commands =
        "-ex 'lanes /f32' -ex 'goto 0:2:0:130' -ex 'step 2' -ex 'memory x[64]' -ex 'why/2 R9'";
    terminal.press(
        &[
            &format!("./warpsim debug test.toml --tui {commands}"),
            "Enter",
        ],
        &["R9 = NaN"],
    )?;
    let [width, height] = [0, 1].map(|axis| SIZE[axis] as usize * CELL[axis] + 2 * MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" \
         font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" font-size=\"11.6\">\n\
         <!-- Written by `cargo xtask picture`. -->\n<title>warpsim's debugger in a terminal</title>\n\
         <rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"{BACKGROUND}\"/>\n"
    );
    let mut pen = Pen::default();
    for (row, line) in terminal
        .tmux(&["capture-pane", "-p", "-e", "-N"])?
        .lines()
        .enumerate()
    {
        let mut column = 0;
        for (at, piece) in line.split("\x1b[").enumerate() {
            let (parameters, text) = piece.split_once('m').filter(|_| at > 0).unzip();
            parameters.inspect(|it| pen.select(it));
            pen.draw(&mut svg, [column, row], text.unwrap_or(piece));
            column += text.unwrap_or(piece).chars().count();
        }
        svg.push('\n');
    }
    Ok(fs::write(
        tools::workspace().join("docs/debugger.svg"),
        svg + "</svg>\n",
    )?)
}
