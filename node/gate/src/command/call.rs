//! One call of a program, with its arguments sorted into options and operands.

use super::glob;
use super::places::file_name;
use super::value::Value;

/// For each program, the options whose next word is a value and not an operand.
const TAKES_VALUE: &[(&str, &str)] = &[
    ("git", "-C|-c|-m|-b|-B|-e|-o|--git-dir|--work-tree|--exec|--exclude|--push-option"),
    ("kubectl|oc|helm", "-n|-c|-o|-l|--namespace|--context|--kubeconfig"),
    ("aws|gcloud|az", "--profile|--region|--project|--endpoint-url"),
    ("bundlefabric", "--home|--node|--token|--reason"),
    ("sudo|doas", "-u|-g|-p|-C|-D"),
    ("su|runuser|script", "-c|--command|-u|-s"),
    ("env", "-u|-C|-S|--unset|--chdir|--split-string"),
    ("timeout", "-s|-k|--signal|--kill-after"),
    ("nice|ionice|watch", "-n|-c"),
    ("time|stdbuf|strace|exec", "-o|-e|-f|-i|-a"),
    ("flock", "-w|-E|-c"),
    (
        "xargs|parallel",
        "-I|-J|-n|-L|-P|-d|-a|-s|-E|-j|--max-args|--max-procs|--delimiter|--arg-file",
    ),
    (
        "npx|uvx|uv",
        "-p|--package|--from|--with|--python|--project|--directory|--extra|--group|--env-file",
    ),
    ("npm|pnpm|yarn", "-C|-F|--filter|--dir|--cwd|--prefix|--workspace"),
    ("conda|mamba|micromamba", "-n|-p|--name"),
    ("sshpass|dotenv", "-p|-f"),
    ("dotenv", "-e"),
    ("fd|fdfind", "-e|-t|-d|-E|--extension|--type|--max-depth|--exclude|--changed-*"),
    ("tmux|screen", "-s|-t|-n|-c|-S"),
    ("tar", "-C|--directory"),
    ("unzip", "-d"),
    ("sed|gsed", "-e|-f|--expression"),
    ("ssh", "-i|-p|-l|-o|-F|-J|-L|-R|-D|-O|-S|-b|-c|-e|-E|-W"),
    ("scp|sftp", "-i|-P|-o|-F|-J"),
    ("rsync|tar", "-e|--exclude|--include"),
    ("cp|mv|ln|install", "-t|-m|-o|-g|-S|--target-directory"),
    ("truncate|shred", "-s|-n|-r|--size"),
    ("mktemp", "-p|--suffix"),
    ("head|tail|sort", "-n|-c|-k|-t|-o"),
    ("grep|egrep|fgrep|rg", "-A|-B|-C|-m|-g|-e|--exclude|--exclude-dir|--include|--glob|--regexp"),
    ("awk|gawk|mawk", "-F|-v|-f"),
    ("read", "-d|-n|-p|-t|-u"),
    ("printf", "-v"),
    ("sh|bash|dash|zsh|ksh|ash", "-o|-O|--rcfile"),
    ("python*|pypy*", "-c|-m|-W|-X"),
    ("node|nodejs|bun|ruby|perl|lua|Rscript", "-e|-E|--eval"),
    ("node|nodejs|bun", "-p|--print|-r|--require"),
    ("php", "-r|-d"),
    (
        "curl",
        "-o|-X|-H|-d|-F|-T|-u|-A|-w|-m|-b|-c|-e|-x|--output|--request|--header|--user|--data*|--json|--form\
        |--upload-file|--max-time|--*-timeout|--retry|--write-out|--cacert|--cert|--key",
    ),
    ("wget", "-O|-P|-T|-t|--output-document|--method|--header|--post-*"),
];

pub(super) const CONTAINERS: &str = "docker|podman|nerdctl|docker-compose|podman-compose";
/// Their options that have a value after `run` or `exec`. Elsewhere the same letters have none.
const CONTAINER_OPTIONS: &str = "-v|-p|-e|-u|-w|-l|-m|-h|--volume|--mount|--publish|--env|--env-file|--user|--workdir|--name\
    |--network|--net|--platform|--entrypoint|--label|--memory|--cpus|--gpus|--restart|--cap-add|--add-host|--pid";

pub(super) struct Call<'a> {
    /// The program's name, without its folder.
    pub(super) program: &'a str,
    /// Every word, starting with the program as it was named.
    pub(super) words: &'a [Value],
    /// Each option's position and name, with its value if it has one.
    options: Vec<(usize, String, Option<Value>)>,
    operands: Vec<usize>,
}

impl<'a> Call<'a> {
    /// `None` if there are no words.
    pub(super) fn new(words: &'a [Value]) -> Option<Self> {
        let program = file_name(&words.first()?.text);
        // `npx` takes a version after the name.
        let program = program.split_once('@').map_or(program, |it| it.0);
        let mut valued: Vec<_> =
            TAKES_VALUE.iter().filter(|it| glob::any(it.0, program)).map(|it| it.1).collect();
        let mut call = Self { program, words, options: Vec::new(), operands: Vec::new() };
        let mut rest = words.iter().enumerate().skip(1);
        while let Some((at, word)) = rest.next() {
            let takes_value = |option: &str| valued.iter().any(|it| glob::any(it, option));
            let mut next = || rest.next().map(|(_, word)| word.clone());
            if word.text == "--" {
                call.options.push((at, word.text.clone(), None));
                call.operands.extend(rest.by_ref().map(|(at, _)| at));
            } else if word.text.starts_with("--") {
                let (name, value) = match word.text.split_once('=') {
                    Some((name, value)) => (name, Some(word.with_text(value))),
                    None => (word.text.as_str(), takes_value(&word.text).then(next).flatten()),
                };
                call.options.push((at, name.to_owned(), value));
            } else if let Some(letters) = word.text.strip_prefix('-').filter(|it| !it.is_empty()) {
                for (offset, letter) in letters.char_indices() {
                    let name = format!("-{letter}");
                    if takes_value(&name) {
                        let attached = &letters[offset + letter.len_utf8()..];
                        let value = if attached.is_empty() {
                            next()
                        } else {
                            Some(word.with_text(attached))
                        };
                        call.options.push((at, name, value));
                        break;
                    }
                    call.options.push((at, name, None));
                }
            } else {
                call.operands.push(at);
                if matches!(&*word.text, "run" | "exec") && call.is(CONTAINERS) {
                    valued = vec![CONTAINER_OPTIONS];
                }
            }
        }
        Some(call)
    }

    /// The call without the words from its `n`th operand on, which belong to what it runs.
    pub(super) fn before_operand(&self, n: usize) -> Self {
        let end = self.words.len() - self.words_from_operand(n).len();
        Self {
            options: self.options.iter().filter(|option| option.0 < end).cloned().collect(),
            operands: self.operands.iter().copied().take(n).collect(),
            words: &self.words[..end],
            ..*self
        }
    }

    pub(super) fn is(&self, programs: &str) -> bool {
        glob::any(programs, self.program)
    }

    pub(super) fn arguments(&self) -> &'a [Value] {
        &self.words[1..]
    }

    pub(super) fn operands(&self) -> impl DoubleEndedIterator<Item = &'a Value> {
        self.operands.iter().map(|&at| &self.words[at])
    }

    /// Each operand, with the word before it.
    pub(super) fn operands_after(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.operands.iter().map(|&at| (self.words[at - 1].text.as_str(), &self.words[at]))
    }

    /// Whether `word` is an option that, for all we know, has the next word as its value.
    pub(super) fn may_take_value(&self, word: &str) -> bool {
        word.starts_with('-') && word != "--" && !word.contains('=') && !self.is("git")
    }

    /// The `n`th operand's text, or nothing.
    pub(super) fn operand(&self, n: usize) -> &'a str {
        self.words_from_operand(n).first().map_or("", |word| &word.text)
    }

    pub(super) fn words_from_operand(&self, n: usize) -> &'a [Value] {
        self.operands.get(n).map_or(&[], |&at| &self.words[at..])
    }

    /// Whether one of these options is given, alone or in a cluster such as `-rf`.
    pub(super) fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(_, name, _)| glob::any(names, name))
    }

    /// The values given to these options.
    pub(super) fn values(&self, names: &str) -> impl Iterator<Item = &Value> {
        self.options.iter().filter(|it| glob::any(names, &it.1)).filter_map(|it| it.2.as_ref())
    }
}
