//! The calls that matter, in all of the languages at once.

use crate::Kind;
use crate::arguments::{among, fits};

/// Stands for a new temporary file. Its name stays unknown, since not every write to it is seen.
pub const TEMP_FILE: &str = "TMPFILE";

/// What a call does. Its subject is its first argument, or the path that it is a method of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    DeleteTree,
    /// Deletes its subject, and all that is in it if an option says so.
    Delete,
    Run,
    Evaluate,
    /// Calls a function that it is given by name.
    Apply,
    Import,
    Open,
    Read,
    Write,
    /// Writes to a file that is already open.
    WriteTo,
    Change,
    Copy,
    Move,
    ChangeFolder,
    /// Makes a request, whose method may be among its arguments.
    Download,
    /// Makes a request with the method DELETE.
    DeleteRemote,
    /// Saves its first argument, an address, as its second.
    DownloadTo,
    Print,
    Sql,
    Connect,
    Always(Kind),
    /// Dangerous if no argument narrows it.
    Unfiltered(Kind),
    /// Opens a camera if its subject is one, and else a video file.
    Capture,
    /// Gives its arguments joined as a path.
    Join,
    Parent,
    /// Gives this path.
    Folder(&'static str),
    Scratch,
    /// Gives a path that is as unknown as a variable of this name.
    Gap(&'static str),
    Glob,
    List,
    Variable,
    Format,
    /// Gives its subject back, in another shape.
    Same,
    /// Gives its subject in a form that cannot be followed.
    Recode,
}

use Effect::*;

const FILES: &str = "-|os|posix|fs|fs.*|fs/*|fs-extra|fse|fsp|*.promises|deno|bun|file|fileutils|io|dir|shutil|file.*|shelljs";
const PROCESSES: &str = "-|os|subprocess|pty|pexpect|child_process|cp|execa|shelljs|zx|bun|deno|kernel|io|open3|process";
const WEB: &str = "requests*|httpx*|urllib*|aiohttp*|axios*|http|http.client*|https|got|ky|superagent|httparty|faraday*|restclient|net.http|uri|lwp*";

/// Names of functions, then of what they belong to (`-` for nothing), then what they do.
#[rustfmt::skip]
const CALLS: &[(&str, &str, Effect)] = &[
    ("rmtree|remove_tree|rm_rf|rm_r|remove_dir|remove_entry|remove_entry_secure|rimraf|rimrafSync|emptyDir|emptyDirSync|deleteDirectory", "*", DeleteTree),
    ("remove|removeSync", "fs-extra|fse", DeleteTree),
    ("sync", "rimraf|del", DeleteTree),
    ("remove|removeSync|rm|rmSync|rm_f|rmdir|rmdirSync|delete", FILES, Delete),
    ("unlink|unlinkSync", "*", Delete),

    ("system|popen|run|call|check_call|check_output|Popen|getoutput|getstatusoutput", PROCESSES, Run),
    ("create_subprocess_shell|create_subprocess_exec", "*", Run),
    ("exec|execSync|execFile|execFileSync|spawn|spawnSync|execa|execaSync|execaCommand|Command|$", PROCESSES, Run),
    ("shell_exec|passthru|proc_open|capture2|capture3|popen3|execv|execvp|execl|execlp", PROCESSES, Run),
    ("eval|Function|instance_eval", "-|builtins|__builtins__|global|globalthis|kernel", Evaluate),
    ("runInThisContext|runInNewContext|runInContext|Script", "vm", Evaluate),
    ("array_map|map|forEach|then", "*", Apply),
    ("require|import|__import__|import_module", "-|importlib", Import),

    ("open|fopen|openSync", "*", Open),
    ("read_text|read_bytes|readFile|readFileSync|readTextFile|readTextFileSync|createReadStream|file_get_contents|readfile|dotenv_values", "*", Read),
    ("read|readlines|binread|foreach|file|readJson|readJsonSync", "file|io|bun|fs-extra", Read),
    ("write_text|write_bytes|writeFile|writeFileSync|appendFile|appendFileSync|writeTextFile|writeTextFileSync|createWriteStream|file_put_contents|outputFileSync|writeJsonSync", "*", Write),
    ("write|binwrite", "file|io|bun", Write),
    ("write", "open()|*namedtemporaryfile()", WriteTo),
    ("chmod|chmodSync|chown|truncate|truncateSync", FILES, Change),
    ("touch|symlink_to|chmod", "_|*()", Change),
    ("copy|copy2|copyfile|copytree|copyFile|copyFileSync|cp|cpSync|cp_r|symlink|symlinkSync|link|ln_s", FILES, Copy),
    ("move|mv|rename|renameSync|replace", FILES, Move),
    ("chdir", "-|os|process|dir|deno", ChangeFolder),
    ("Serial|SerialPort|open_output|open_input", "serial|serialport|mido", Change),

    ("urlretrieve|getstore", "*", DownloadTo),
    ("delete", WEB, DeleteRemote),
    ("new", "net.http*.delete*", DeleteRemote),
    ("urlopen|fetch|axios|got|ky", "-|urllib*|request|globalthis|node-fetch", Download),
    ("get|post|put|patch|request|Request", WEB, Download),
    ("print|pprint|puts|p|pp|say|echo|printf|print_r|var_dump", "-|pprint|rich", Print),
    ("log|info|error|warn|debug|dir|table|write", "console|logging|*.stdout|*.stderr", Print),

    ("exec", "re|rx|*regex*|*pattern", Recode),
    ("execute|executescript|executemany|exec|exec_driver_sql|execute_batch|query|sql|raw|run|prepare|do|unsafe|$executeRaw|$executeRawUnsafe|$queryRawUnsafe|runCommand", "*", Sql),
    ("connect|Database|DatabaseSync|create_engine|better-sqlite3", "*", Connect),
    ("drop_all|dropDatabase|drop_database|drop_collection|dropCollection|drop_table|drop_tables|dropTable|dropTableIfExists|dropSchema|dropAllTables|dropAllUsers|flushall|flushdb|flushAll|flushDb|delete_collection", "*", Always(Kind::Database)),
    ("drop|deleteMany|delete_many|updateMany|update_many", "*", Unfiltered(Kind::Database)),
    ("remove|truncate", "db.*|*collection()|knex()", Unfiltered(Kind::Database)),
    ("delete", "*.objects.all()|*.query()|*.query", Unfiltered(Kind::Database)),
    ("delete_all|destroy_all|truncate", "model", Unfiltered(Kind::Database)),
    ("delete_bucket|deleteBucket|DeleteBucketCommand|delete_objects|delete_table|deleteTable|terminate_instances|terminateInstances|delete_db_instance|delete_db_cluster|delete_stack|delete_cluster|delete_volume|delete_snapshot|delete_namespace|delete_repo|delete_dataset", "*", Always(Kind::InfraDelete)),
    ("delete", "*.bucket().object*", Always(Kind::InfraDelete)),
    ("push_to_hub|upload_folder", "*", Always(Kind::PublishDeploy)),
    ("VideoCapture", "*", Capture),
    ("Picamera2|PiCamera", "*", Always(Kind::Camera)),
    ("get_password", "keyring", Always(Kind::Secrets)),

    ("Path|PurePath|PosixPath|Pathname|joinpath", "*", Join),
    ("join|resolve", "os.path|path|path.*|file", Join),
    ("dirname", "-|os.path|path|file", Parent),
    ("home|homedir", "*", Folder("~")),
    ("cwd|getcwd|pwd", "*", Folder(".")),
    ("mkdtemp|mkdtempSync|mktmpdir|TemporaryDirectory|makeTempDir|tempdir", "*", Scratch),
    ("mkstemp|mktemp|NamedTemporaryFile|makeTempFile|tempnam", "*", Gap(TEMP_FILE)),
    ("tmpdir|gettempdir|sys_get_temp_dir", "*", Gap("TMPDIR")),
    ("glob|iglob|rglob|globSync", "*", Glob),
    ("listdir|scandir|iterdir|readdir|readdirSync|children|walk", "*", List),
    ("getenv", "*", Variable),
    ("get|fetch", "*.environ|env|*.env", Variable),
    ("format|sprintf", "*", Format),
    ("str|String|text|dedent|expanduser|expandvars|expand_path|abspath|realpath|normpath|resolve|absolute|as_posix|strip|trim|toString|to_s|encode|decode|read|split|list|sorted|filter|select|compile|SQL|promisify", "*", Same),
    ("dict|dumps|stringify|repr|items|entries|values|copy|toObject|to_h|inspect|b64encode|join", "*", Recode),
];

/// What `function` of `owner` does. The first row that fits counts.
pub fn effect_of(owner: &str, function: &str) -> Option<Effect> {
    // Ruby's `User.delete_all` and PHP's `User::truncate()` belong to a class.
    let is_model =
        owner.starts_with(char::is_uppercase) && !owner.trim_end_matches(".all()").contains('.');
    let owns = |owners| fits(owners, owner) || (is_model && owners == "model");
    let is_listed = |functions: &str| functions.contains(function) && among(functions, function);
    CALLS
        .iter()
        .find(|(functions, owners, _)| is_listed(functions) && owns(*owners))
        .map(|row| row.2)
}
