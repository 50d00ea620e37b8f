//! `purvey completions`.

use crate::support::{Outcome, Project, assert_contains};

#[test]
fn bash_completes_commands_and_their_options() {
    let project = Project::empty();
    project.write(
        "completions",
        project.run(&["completions", "bash"]).success(),
    );
    let offered = |words: &str| {
        let script = format!(
            "source ./completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _purvey purvey ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[*]}}"
        );
        Outcome::of(&mut project.command_for("bash", &["-c", &script])).success()
    };
    assert_eq!(offered("purvey inv"), "invalidate\n");
    assert_eq!(offered("purvey read --ex"), "--explain\n");
    assert_eq!(offered("purvey completions z"), "zsh\n");
}

#[test]
fn other_shells_get_a_script_and_unknown_ones_the_choices() {
    let project = Project::empty();
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert_contains(
            &project.run(&["completions", shell]).success(),
            "invalidate",
        );
    }
    assert_contains(&project.run(&["completions", "csh"]).failure(2), "fish");
}
