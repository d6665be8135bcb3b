//! The line that is being typed, and those before it.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Default)]
pub struct Prompt {
    /// The text on each side of the cursor.
    pub before: String,
    pub after: String,
    history: Vec<String>,
    /// How many lines back it has been taken.
    recalled: usize,
}

impl Prompt {
    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    /// Ends the line. An empty one repeats the last.
    pub fn enter(&mut self) -> String {
        let line = format!("{}{}", self.before, self.after);
        if !line.trim().is_empty() && self.history.last() != Some(&line) {
            self.history.push(line);
        }
        self.recall(0);
        self.history.last().cloned().unwrap_or_default()
    }

    fn recall(&mut self, lines: usize) {
        self.recalled = lines.min(self.history.len());
        self.before = self
            .history
            .get(self.history.len() - self.recalled)
            .cloned()
            .unwrap_or_default();
        self.after.clear();
    }

    /// Adds what all completions share, and gives them.
    pub fn complete(&mut self) -> Vec<&'static str> {
        let (start, words) = crate::debug::complete(&self.before);
        if let Some(first) = words.first() {
            let shared = (0..=first.len())
                .rfind(|&end| words.iter().all(|it| it.starts_with(&first[..end])));
            self.before
                .replace_range(start.., &first[..shared.unwrap_or(0)]);
            self.before
                .extend((words.len() == 1 && !first.ends_with('[')).then_some(' '));
        }
        words
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char(letter), false) => self.before.push(letter),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), _) => drop(self.before.pop()),
            (KeyCode::Delete, _) if !self.after.is_empty() => drop(self.after.remove(0)),
            (KeyCode::Left, _) => {
                self.after = self
                    .before
                    .pop()
                    .into_iter()
                    .chain(self.after.chars())
                    .collect()
            }
            (KeyCode::Right, _) if !self.after.is_empty() => self.before.push(self.after.remove(0)),
            (KeyCode::Home | KeyCode::Char('a'), _) => {
                self.after.insert_str(0, &std::mem::take(&mut self.before))
            }
            (KeyCode::End | KeyCode::Char('e'), _) => {
                self.before += &std::mem::take(&mut self.after)
            }
            (KeyCode::Char('k'), _) => self.after.clear(),
            (KeyCode::Char('w'), _) => self
                .before
                .truncate(self.before.trim_end().rfind(' ').map_or(0, |at| at + 1)),
            (KeyCode::Char('c' | 'u') | KeyCode::Esc, _) => self.recall(0),
            (KeyCode::Up | KeyCode::Char('p'), _) => self.recall(self.recalled + 1),
            (KeyCode::Down | KeyCode::Char('n'), _) => self.recall(self.recalled.saturating_sub(1)),
            _ => {}
        }
    }
}
