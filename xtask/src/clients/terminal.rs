//! Drives `debug --tui` in tmux.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::tools;

const PATIENCE: Duration = Duration::from_secs(60);

/// A tmux server of its own, with a shell in a copy of the tutorial's folder.
pub struct Terminal(TempDir);

impl Terminal {
    pub fn open(warpsim: &Path, [width, height]: [u32; 2]) -> Result<Terminal> {
        let terminal = Terminal(super::tutorial_folder()?);
        std::os::unix::fs::symlink(warpsim, terminal.path("warpsim"))?;
        let folder = terminal.path("").display().to_string();
        let size = [width, height].map(|it| it.to_string());
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            &size[0],
            "-y",
            &size[1],
            "-c",
            &folder,
            "sh",
        ])?;
        Ok(terminal)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn tmux(&self, words: &[&str]) -> Result<String> {
        let mut tmux = Command::new("tmux");
        tmux.env_remove("NO_COLOR")
            .args(["-u", "-f", "/dev/null", "-S"]);
        tools::output(tmux.arg(self.path("socket")).args(words))
    }

    /// Presses keys, and gives the screen once it has all the texts.
    pub fn press(&self, keys: &[&str], texts: &[&str]) -> Result<String> {
        self.tmux(&[&["send-keys"], keys].concat())?;
        let start = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"])?;
            if texts.iter().all(|text| screen.contains(text)) && !screen.contains("running;") {
                return Ok(screen);
            }
            ensure!(
                start.elapsed() < PATIENCE,
                "after {keys:?}, not all of {texts:?} are in:\n{screen}"
            );
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn resize(&self, width: &str, height: &str) -> Result<()> {
        self.tmux(&["resize-window", "-x", width, "-y", height])
            .map(drop)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.tmux(&["kill-server"]);
    }
}

pub fn run(warpsim: &Path) -> Result<()> {
    let terminal = Terminal::open(warpsim, [80, 24])?;
    let source = fs::read_to_string(terminal.path("softmax.cu"))?;
    fs::write(
        terminal.path("softmax.cu"),
        source.replace("softmax(const", "\x1b]2;title\x07\tsoftmax(const"),
    )?;
    let script = "stty -g > before; sh -c 'echo $$ > pid; exec ./warpsim debug test.toml --tui'\n\
                  status=$?; stty -g | cmp - before && clear && echo restored $status";
    fs::write(terminal.path("start"), script)?;
    let start = |texts| terminal.press(&["sh start", "Enter"], texts);
    let is_restored = |keys, status| {
        terminal.press(keys, &[status])?;
        let modes = terminal.tmux(&[
            "display",
            "-p",
            "#{alternate_on} #{cursor_flag} #{==:#{pane_title},title}",
        ])?;
        ensure!(
            modes.trim() == "0 1 0",
            "the alternate screen, the cursor and the changed title are {modes}"
        );
        Ok(())
    };

    start(&[
        "[0:0:0:0]",
        "]2;title",
        "assembly of softmax",
        "lanes as b32",
        ">0:0 after 0",
        "memory at arg1",
    ])?;
    terminal.press(&["step 4", "Enter", "Enter", "F6"], &["[0:0:0:7]", " *"])?;
    terminal.press(&["Left"], &["thread (31,0,0)", ">31"])?;
    terminal.press(
        &["br", "Tab", "12", "Enter", "F8"],
        &["Breakpoint 1", "B>  12"],
    )?;
    terminal.press(
        &["watch y[0]", "Enter", "delete 1", "Enter", "F8"],
        &["Watchpoint 2", "*0.8646"],
    )?;
    terminal.press(
        &["memory /f16 x", "Enter", "lanes /f32", "Enter"],
        &["memory at x, as f16", "lanes as f32"],
    )?;
    terminal.press(&["nonsense", "Enter"], &["error: unknown command"])?;
    for [width, height] in [["1", "1"], ["12", "5"], ["300", "3"], ["160", "50"]] {
        terminal.resize(width, height)?;
        terminal.press(&["F7", "PageDown", "Tab"], &[])?;
    }
    terminal.press(
        &["goto 0:1:0:9", "Enter"],
        &["[0:1:0:9]", "─  assembly of", "  13 }"],
    )?;
    is_restored(&["quit", "Enter"], "restored 0")?;

    start(&["[0:0:0:0]"])?;
    let process = fs::read_to_string(terminal.path("pid"))?;
    tools::output(Command::new("sh").args(["-c", &format!("kill {process}")]))?;
    is_restored(&[""], "restored 143")?;
    println!("the terminal interface works from 1 by 1 to 160 by 50, and restores the terminal");
    Ok(())
}
