//! Properties and methods of .NET objects.

use super::items::as_paths;
use super::syntax::{Node, Step};
use super::value::{self, Item, Value};
use super::walk::Shell;
use crate::arguments::{among, fits};
use crate::invocation::{Stream, Word};
use crate::secrecy::holds_secret;
use crate::shells::windows::split_command_line;
use crate::{Judged, Kind};

/// Members that give the object itself, as far as any rule cares.
const SAME: &str = "fullname|path|pspath|providerpath|source|value|tostring|trim|trimend|trimstart|tolower|\
    toupper|getenumerator|id|name|processname|currentuserallhosts|currentusercurrenthost|allusersallhosts|\
    alluserscurrenthost";
/// Members that give away nothing of the object.
const SUMMARIES: &str = "length|count|keys|statuscode|contains|startswith|endswith|isnullorempty|\
    isnullorwhitespace|exists|gettype|equals";
/// `Environment.SpecialFolder`, from the user's folder.
const SPECIAL_FOLDERS: [(&str, &str); 6] = [
    ("*startup", "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup"),
    ("userprofile", "."),
    ("applicationdata", "AppData/Roaming"),
    ("localapplicationdata", "AppData/Local"),
    ("mydocuments|personal", "Documents"),
    ("desktop", "Desktop"),
];

impl Shell<'_, '_> {
    pub fn access(&mut self, subject: &Node, steps: &[Step], source: &str) -> Judged<Value> {
        let mut value = self.evaluate(subject)?;
        for step in steps {
            self.judge.spend(value::weight(&value), source)?;
            value = match step {
                Step::Property(name) => property(&value, &self.member_name(name)?),
                Step::Index(index) => match (self.member_name(index)?, &value[..]) {
                    (key, [Item::Table(..)]) => property(&value, &key),
                    (_, [Item::Text(word)]) if !word.many => value::derived(&value),
                    (index, _) => {
                        let item = index.parse().ok().and_then(|index: usize| value.get(index));
                        item.cloned().map_or(value, |item| vec![item])
                    }
                },
                Step::Method(name, arguments) => {
                    let name = self.member_name(name)?;
                    let arguments = arguments.iter().map(|argument| self.evaluate(argument));
                    let arguments = arguments.collect::<Judged<Vec<_>>>()?;
                    self.method(&value, &name, &arguments, source)?
                }
            };
        }
        Ok(value)
    }

    fn member_name(&mut self, name: &Node) -> Judged<String> {
        Ok(value::text(&self.evaluate(name)?).text.to_lowercase())
    }

    /// Follows `$table.Key = value`, since the table may be splatted later.
    pub fn store_member(
        &mut self,
        subject: &Node,
        steps: &[Step],
        value: Value,
        source: &str,
    ) -> Judged {
        match (subject, steps, &self.evaluate(subject)?[..]) {
            (
                Node::Variable(name),
                [Step::Property(key) | Step::Index(key)],
                [Item::Table(entries, _)],
            ) => {
                let key = self.member_name(key)?;
                let table =
                    self.table_of(entries.iter().cloned().chain([(key, value)]).collect())?;
                self.set(name, table);
                Ok(())
            }
            (_, [Step::Property(Node::Text(key))], _)
                if fits("verb", key) && fits("runas", &value::text(&value).text) =>
            {
                self.judge.flag(Kind::Privilege, source)
            }
            _ => self.access(subject, steps, source).map(drop),
        }
    }

    pub fn method(
        &mut self,
        subject: &[Item],
        name: &str,
        arguments: &[Value],
        source: &str,
    ) -> Judged<Value> {
        let argument = |index: usize| arguments.get(index).map_or(&[][..], Vec::as_slice);
        let word = |index| value::text(argument(index));
        let is_on = |index| !argument(index).is_empty() && word(index) != Word::literal("false");
        let class = if let [Item::Object(class)] = subject { class.as_str() } else { "" };
        let class = class.rsplit('.').next().unwrap_or_default();
        match (class, name) {
            ("directory", "delete") => self.delete(&as_paths(argument(0)), is_on(1), source)?,
            ("file", "delete") | (_, "deletefile") => {
                self.delete(&as_paths(argument(0)), false, source)?
            }
            (_, "deletedirectory" | "deletefolder") => {
                self.delete(&as_paths(argument(0)), true, source)?
            }
            ("", "delete") => self.delete(&as_paths(subject), is_on(0), source)?,
            ("file" | "directory", "copy" | "move" | "replace") => {
                self.copy(&[word(0)], &word(1), name != "copy", source)?;
            }
            ("", "copyto" | "moveto") => {
                self.copy(&as_paths(subject), &word(0), name == "moveto", source)?
            }
            ("file", _) if fits("read*|openread|opentext", name) => {
                return self.read(&word(0), source);
            }
            ("file", _) if fits("write*|append*|create*|open*", name) => {
                self.write(&word(0), value::stream(argument(1), source), source)?;
            }
            ("streamwriter", "new") | (_, "save" | "createshortcut") => {
                self.change(&word(0), source)?
            }
            ("streamreader", "new") => return self.read(&word(0), source),
            ("directoryinfo" | "fileinfo", "new") | ("path", "getfullpath") => {
                return Ok(argument(0).to_vec());
            }
            ("directory", _) if fits("get*s|enumerate*", name) => {
                return Ok(value::content(Stream::Unknown));
            }
            ("path", "gettemppath") => return Ok(vec![Item::Text(Word::unknown("TEMP"))]),
            ("path", "gettempfilename") => return self.like("mktemp", &[], source),
            ("path", "combine" | "join") => {
                let path = (1..arguments.len()).fold(word(0), |path, at| path.join(&word(at)));
                return Ok(vec![Item::Text(path)]);
            }
            ("environment", "getfolderpath") => {
                let folder = SPECIAL_FOLDERS.iter().find(|(names, _)| fits(names, &word(0).text));
                let path =
                    folder.map(|(_, name)| self.judge.place.user().join(&Word::literal(*name)));
                return Ok(path.map_or_else(value::unknown, |path| vec![Item::Text(path)]));
            }
            ("environment", "getenvironmentvariable") => {
                return self.environment(&word(0).text, source);
            }
            ("environment", "getenvironmentvariables") => return self.environment("", source),
            ("environment", "setenvironmentvariable")
                if is_on(2) && !fits("process", &word(2).text) =>
            {
                return self.danger(Kind::Persistence, source);
            }
            ("registry", "setvalue") | (_, "regwrite" | "createsubkey" | "deletesubkeytree") => {
                return self.danger(Kind::Persistence, source);
            }
            ("serialport", "new") => return self.danger(Kind::Console, source),
            ("scriptblock", "create") | (_, "newscriptblock" | "addscript") => {
                return Ok(vec![Item::Block(self.block_of(argument(0), source)?)]);
            }
            (_, "invokescript") => return self.run_text(argument(0), source),
            ("assembly", "load") if !word(0).is_known() => self.judge.unseen(&word(0), source)?,
            ("process", "start")
                if word(0) != Word::unknown("_") && !word(0).text.contains("://") =>
            {
                self.native(&word(0), &split_command_line(&word(1)), &[], source)?;
            }
            ("shell", "run" | "exec") => drop(self.like("cmd /c", &[word(0)], source)?),
            ("", "kill" | "terminate") => return self.stop(subject, source),
            ("console", "write" | "writeline") => return Ok(argument(0).to_vec()),
            (_, "foreach") => return self.for_each_object(argument(0), subject, source),
            (_, "where") => return self.filter(argument(0), subject, source),
            (_, "uploadfile") => drop(self.read(&word(arguments.len().saturating_sub(1)), source)?),
            _ if name.starts_with("upload") && holds_secret(&value::text(&arguments.concat())) => {
                return self.danger(Kind::Secrets, source);
            }
            _ if name.starts_with("downloadfile") => {
                self.write(&word(1), Stream::Download, source)?
            }
            _ if fits("download*|getstringasync|getbytearrayasync", name) => {
                return Ok(value::content(Stream::Download));
            }
            (_, "new") => return Ok(subject.to_vec()),
            _ => return self.other_method(subject, name, arguments),
        }
        Ok(Vec::new())
    }

    fn other_method(&mut self, subject: &[Item], name: &str, arguments: &[Value]) -> Judged<Value> {
        let passed = arguments.iter().cloned().map(super::Argument::Value);
        match subject {
            [Item::Block(block)] if name.starts_with("invoke") => {
                self.call(block, passed.collect(), &[])
            }
            _ if among(SAME, name) || among(SUMMARIES, name) => Ok(property(subject, name)),
            _ => Ok(value::derived(&[subject, &arguments.concat()].concat())),
        }
    }
}

fn property(subject: &[Item], name: &str) -> Value {
    match subject {
        [Item::Table(entries, _)] => {
            let found = entries.iter().rfind(|(key, _)| key == name);
            found.map_or_else(value::unknown, |(_, value)| value.clone())
        }
        // A member of an enumeration is as good as its name.
        [Item::Object(class)] if fits("*target|*specialfolder", class) => value::literal(name),
        [Item::Content(Stream::Secret(_))] if among("name|key", name) => value::unknown(),
        _ if among(SUMMARIES, name) => value::unknown(),
        _ if among(SAME, name) => subject.to_vec(),
        _ => value::derived(subject),
    }
}
