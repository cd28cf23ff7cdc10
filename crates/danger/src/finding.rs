//! One danger in a call: its kind, and the part to blame.

use protocol::text;

use crate::loss::Stake;

/// The most bytes of a part that are kept. The screen shows fewer.
const MAX_PART: usize = 4096;

/// A kind of danger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    DeleteRecursive,
    DeleteIndirect,
    DeleteInterpreter,
    Disk,
    Database,
    InfraDelete,
    GitDiscard,
    GitPush,
    PublishDeploy,
    DownloadExec,
    OpaqueCode,
    Privilege,
    Secrets,
    Persistence,
    AgentConfig,
    Console,
    HardwareFlash,
    RiskyTool,
    Custom,
    Unreadable,
}

impl Kind {
    /// The name in requests and in the audit log.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub(super) fn deletes_files(self) -> bool {
        matches!(self, Self::DeleteRecursive | Self::DeleteIndirect | Self::DeleteInterpreter)
    }

    fn gravity(self) -> Gravity {
        match self {
            Self::Disk | Self::Console => Gravity::Grave,
            Self::GitPush | Self::Privilege | Self::RiskyTool => Gravity::Routine,
            Self::PublishDeploy | Self::Persistence | Self::HardwareFlash => Gravity::Lasting,
            Self::OpaqueCode | Self::Unreadable | Self::Custom => Gravity::Lasting,
            _ => Gravity::Destructive,
        }
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::DeleteRecursive => ("delete-recursive", "deletes a folder and all that is in it"),
            Self::DeleteIndirect => ("delete-indirect", "deletes files that it does not name"),
            Self::DeleteInterpreter => ("delete-interpreter", "runs code that deletes many files"),
            Self::Disk => ("disk", "erases, formats or overwrites storage for good"),
            Self::Database => ("database", "drops, empties or resets data in a database"),
            Self::InfraDelete => ("infra-delete", "deletes a volume, a cloud resource or the like"),
            Self::GitDiscard => ("git-discard", "discards work that git cannot bring back"),
            Self::GitPush => ("git-push", "changes a repository on another machine"),
            Self::PublishDeploy => ("publish-deploy", "publishes or deploys"),
            Self::DownloadExec => ("download-exec", "runs code that it downloads"),
            Self::OpaqueCode => ("opaque-code", "runs code that cannot be seen beforehand"),
            Self::Privilege => ("privilege", "uses or changes an administrator's rights"),
            Self::Secrets => ("secrets", "reads, prints or sends a secret"),
            Self::Persistence => ("persistence", "changes what runs by itself later"),
            Self::AgentConfig => ("agent-config", "changes an agent's settings, hooks or tools"),
            Self::Console => ("console", "interferes with the MIDI console itself"),
            Self::HardwareFlash => ("hardware-flash", "flashes, erases or fuses hardware"),
            Self::RiskyTool => ("risky-tool", "is a tool that deletes, deploys, pays or sends"),
            Self::Custom => ("custom", "matches a rule of your own or of this project"),
            Self::Unreadable => ("unreadable", "cannot be checked"),
        }
    }
}

/// How bad a danger is. It only decides which is shown first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gravity {
    Routine,
    /// Hard to take back, or not known.
    Lasting,
    /// Loses data or secrets, or hands over control.
    Destructive,
    /// Destroys a whole disk, other people's history, or the console's own guard.
    Grave,
}

/// One dangerous part of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    /// What the part does, to follow "it".
    pub reason: &'static str,
    /// The part of the call that is to blame.
    pub part: String,
    /// What would be lost, where the disk tells. `loss` works it out from `stakes`.
    pub loss: String,
    pub(super) files_lost: usize,
    pub(super) stakes: Vec<Stake>,
    pub(super) gravity: Gravity,
    /// No normal rule of the person's can set it aside.
    pub(super) is_firm: bool,
}

impl Finding {
    pub(super) fn new(kind: Kind, part: &str) -> Self {
        Self {
            kind,
            reason: kind.words().1,
            part: shortened(part),
            loss: String::new(),
            files_lost: 0,
            stakes: Vec::new(),
            gravity: kind.gravity(),
            is_firm: matches!(kind, Kind::Console | Kind::Custom),
        }
    }

    pub(super) fn unreadable(reason: &'static str, part: &str) -> Self {
        Self { reason, ..Self::new(Kind::Unreadable, part) }
    }

    pub(super) fn too_long(part: &str) -> Self {
        Self::unreadable("is over 1 MiB, too long to check", part)
    }

    pub(super) fn too_deep(part: &str) -> Self {
        Self::unreadable("is nested over 64 deep, too deep to check", part)
    }

    pub(super) fn too_complex(part: &str) -> Self {
        Self::unreadable("is too complex to check", part)
    }

    pub(super) fn blame(&mut self, part: &str) {
        self.part = shortened(part);
    }
}

pub(super) fn shortened(part: &str) -> String {
    if part.len() > MAX_PART { text::block(part, MAX_PART) } else { part.to_owned() }
}
