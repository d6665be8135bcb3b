//! Runs the transcripts of `docs/tutorial.md`, and the commands of `docs/exports.md`.

use std::fs;

use crate::sandbox::{Finished, Sandbox, source};

fn blocks(page: &str, language: &str) -> String {
    let (page, fence) = (
        fs::read_to_string(source(page)).unwrap(),
        format!("```{language}\n"),
    );
    page.split(&fence)
        .skip(1)
        .map(|it| it.split_once("```").unwrap().0)
        .collect()
}

fn copy_folder(sandbox: &Sandbox, from: &str, to: &str) {
    fs::create_dir_all(sandbox.path(to)).unwrap();
    for entry in fs::read_dir(source(from))
        .unwrap()
        .flatten()
        .filter(|it| it.path().is_file())
    {
        fs::copy(entry.path(), sandbox.path(to).join(entry.file_name())).unwrap();
    }
}

/// Each line of the page must come in order in what is printed. `...` stands for anything.
#[test]
fn the_tutorial_is_what_happens() {
    let (sandbox, transcript) = (Sandbox::new(), blocks("docs/tutorial.md", "console"));
    copy_folder(&sandbox, "examples/softmax", "");
    let (job, session) = transcript
        .split_once("$ warpsim debug failure.trace -ex 'goto finding'\n")
        .unwrap();
    let (command, job) = job
        .strip_prefix("$ warpsim ")
        .unwrap()
        .split_once('\n')
        .unwrap();
    let failed = sandbox.run(command).exits(1);
    // The laptop has only the trace.
    let laptop = Sandbox::new();
    laptop.write("failure.trace", sandbox.read("failure.trace"));
    let commands = session
        .lines()
        .filter_map(|line| line.strip_prefix("(warpsim) "));
    let commands =
        commands.flat_map(|it| [format!("--ex=echo (warpsim) {it}"), format!("--ex={it}")]);
    let mut debug = laptop.command("debug failure.trace --batch");
    let debugged = Finished(
        debug
            .arg("--ex=goto finding")
            .args(commands)
            .output()
            .unwrap(),
    )
    .exits(0);
    for (shown, printed) in [(job, failed.stderr()), (session, debugged.stdout())] {
        let mut rest = printed;
        for piece in shown.lines().flat_map(|line| line.split("...")) {
            let found = rest.split_once(piece.trim());
            rest = found
                .unwrap_or_else(|| panic!("{piece:?} is not next in:\n{printed}"))
                .1;
        }
    }
}

#[test]
fn the_commands_of_the_page_on_exports_pass() {
    let sandbox = Sandbox::new();
    copy_folder(&sandbox, "examples", "examples");
    for line in blocks("docs/exports.md", "sh").lines() {
        sandbox.run(line.strip_prefix("warpsim ").unwrap()).exits(0);
    }
}

#[test]
fn bash_completes_options_and_their_values() {
    let sandbox = Sandbox::new();
    let script = sandbox.run("completions bash").exits(0).stdout().to_owned();
    let ask = r#"COMP_WORDS=(warpsim trace export --format per); COMP_CWORD=4; _warpsim warpsim per --format; echo "${COMPREPLY[@]}""#;
    sandbox.write("ask", script + ask);
    let answer = std::process::Command::new("bash")
        .arg(sandbox.path("ask"))
        .output()
        .unwrap();
    assert_eq!(Finished(answer).exits(0).stdout(), "perfetto\n");
    sandbox
        .run("completions zsh")
        .exits(0)
        .prints("#compdef warpsim");
    sandbox
        .run("debug --tui examples/nvidia.toml")
        .exits(2)
        .says("needs a terminal");
}
