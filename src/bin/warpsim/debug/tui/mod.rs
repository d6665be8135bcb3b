//! `warpsim debug --tui`: the terminal, and the loop that takes its keys.

mod draw;
mod panes;
mod prompt;
mod screen;

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use signal_hook::consts::{SIGHUP, SIGTSTP, TERM_SIGNALS};
use signal_hook::{flag, low_level};
use warpsim::trace::debug::Debugger;
use warpsim::{Error, Result, Status};

use screen::{Action, Screen};

/// How long a signal can go unseen.
const PATIENCE: Duration = Duration::from_millis(100);

pub fn check_terminal() -> Result<()> {
    match io::stdin().is_terminal() && io::stdout().is_terminal() {
        true => Ok(()),
        false => Err(Error::Input(
            "--tui needs a terminal; for a script, use --batch".into(),
        )),
    }
}

/// Runs the commands, and then those that are typed. A panic restores the terminal too.
pub fn show(
    debugger: Debugger,
    commands: Vec<String>,
    interrupt: Arc<AtomicBool>,
) -> Result<Status> {
    let signal = Arc::new(AtomicUsize::new(0));
    for &number in TERM_SIGNALS.iter().chain(&[SIGHUP]) {
        flag::register_usize(number, signal.clone(), number as usize).expect("it can be caught");
        flag::register(number, interrupt.clone()).expect("it can be caught");
    }
    let mut terminal = ratatui::try_init();
    let ended = match &mut terminal {
        Ok(terminal) => converse(
            terminal,
            Screen::new(debugger),
            commands,
            &interrupt,
            &signal,
        ),
        Err(cause) => Err(cause.kind().into()),
    };
    let restored = ratatui::try_restore();
    if signal.load(Relaxed) != 0 {
        let _ = low_level::emulate_default_handler(signal.load(Relaxed) as i32);
    }
    ended
        .and(restored)
        .map_err(|cause| Error::Input(format!("cannot use the terminal: {cause}")))?;
    Ok(Status::Passed)
}

/// In raw mode Ctrl-C is a key, which must be seen while a command runs.
fn listen(interrupt: Arc<AtomicBool>) -> mpsc::Receiver<io::Result<Event>> {
    let (sender, events) = mpsc::channel();
    thread::spawn(move || {
        loop {
            let event = event::read();
            if matches!(event, Ok(Event::Key(key)) if (key.code, key.modifiers) == (KeyCode::Char('c'), KeyModifiers::CONTROL))
            {
                interrupt.store(true, Relaxed);
            }
            let is_last = event.is_err();
            if sender.send(event).is_err() || is_last {
                return;
            }
        }
    });
    events
}

fn converse(
    terminal: &mut DefaultTerminal,
    mut screen: Screen,
    commands: Vec<String>,
    interrupt: &Arc<AtomicBool>,
    signal: &AtomicUsize,
) -> io::Result<()> {
    let (events, mut commands) = (listen(interrupt.clone()), commands.into_iter());
    let mut is_stale = true;
    while signal.load(Relaxed) == 0 {
        let action = match commands.next() {
            Some(line) => Action::Run(line),
            // Keys that are waiting are taken before anything is drawn.
            None => match events
                .recv_timeout(if is_stale { Duration::ZERO } else { PATIENCE })
                .ok()
                .transpose()?
            {
                Some(Event::Key(key)) if key.is_press() => screen.press(key),
                Some(_) => Action::Draw,
                None => {
                    if std::mem::take(&mut is_stale) {
                        terminal.draw(|frame| draw::draw(frame, &mut screen, false))?;
                    }
                    continue;
                }
            },
        };
        is_stale = true;
        match action {
            Action::Draw => continue,
            Action::Run(line) if super::is_quit(&line) => break,
            Action::Run(line) => {
                interrupt.store(signal.load(Relaxed) != 0, Relaxed);
                terminal.draw(|frame| draw::draw(frame, &mut screen, true))?;
                screen.run(&line);
                continue;
            }
            Action::Suspend => {
                ratatui::try_restore()?;
                low_level::raise(SIGTSTP)?;
                *terminal = ratatui::try_init()?;
            }
            Action::Redraw => {}
        }
        // This forgets what is on the screen.
        let size = terminal.size()?;
        terminal.resize(size.into())?;
    }
    Ok(())
}
