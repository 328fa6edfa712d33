//! The peak memory of a task, which runs in a process of its own so that nothing else counts.

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::is_measuring;

const TASK_VARIABLE: &str = "HEARTHBUS_BENCH_TASK";
const FOLDER_VARIABLE: &str = "HEARTHBUS_BENCH_FOLDER";

pub struct Task {
    pub name: &'static str,
    /// It may print rows of a table.
    pub run: fn(&Path),
}

impl Task {
    /// Prints the task's own rows, and then one with its peak memory.
    pub fn run_in_child(&self, folder: &Path) {
        let mut child = Command::new(env::current_exe().unwrap());
        child.env(TASK_VARIABLE, self.name).env(FOLDER_VARIABLE, folder);
        child.args(is_measuring().then_some("--bench"));
        assert!(child.status().unwrap().success());
    }
}

/// Tells whether this process is a child, and has run its task.
pub fn run_task_of_child(tasks: &[Task]) -> bool {
    let Ok(name) = env::var(TASK_VARIABLE) else { return false };
    let task = tasks.iter().find(|task| task.name == name).unwrap();
    (task.run)(env::var_os(FOLDER_VARIABLE).unwrap().as_ref());
    match peak_kilobytes() {
        Some(kilobytes) => println!("| peak memory, {name} | {} MiB |", kilobytes >> 10),
        None => println!("| peak memory, {name} | known only on Linux |"),
    }
    true
}

fn peak_kilobytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with("VmHWM:"))?;
    line.split_whitespace().nth(1)?.parse().ok()
}
