//! The kinds of danger: what each is called, what it does, and how bad it is.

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
    Kill,
    Privilege,
    Secrets,
    Persistence,
    AgentConfig,
    Console,
    HardwareFlash,
    Camera,
    RiskyTool,
    Custom,
    Unreadable,
    Unsaved,
}

impl Kind {
    /// The name in requests and in the audit log.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    pub(super) fn deletes_files(self) -> bool {
        matches!(self, Self::DeleteRecursive | Self::DeleteIndirect | Self::DeleteInterpreter)
    }

    pub(super) fn gravity(self) -> Gravity {
        match self {
            Self::Disk => Gravity::Grave,
            Self::Console => Gravity::Disarming,
            Self::GitPush | Self::Privilege | Self::RiskyTool => Gravity::Routine,
            Self::PublishDeploy | Self::Persistence | Self::HardwareFlash | Self::Camera => {
                Gravity::Lasting
            }
            Self::OpaqueCode | Self::Unreadable | Self::Custom => Gravity::Lasting,
            _ => Gravity::Destructive,
        }
    }

    /// The name, and what a call of this kind does, in words that follow "it".
    pub(super) fn words(self) -> (&'static str, &'static str) {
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
            Self::Kill => ("kill", "ends every process with a common name"),
            Self::Privilege => ("privilege", "uses or changes an administrator's rights"),
            Self::Secrets => ("secrets", "reads, prints or sends a secret"),
            Self::Persistence => ("persistence", "changes what runs by itself later"),
            Self::AgentConfig => ("agent-config", "changes an agent's settings, hooks or tools"),
            Self::Console => ("console", "interferes with the MIDI console itself"),
            Self::HardwareFlash => ("hardware-flash", "flashes, erases or fuses hardware"),
            Self::Camera => ("camera", "opens a camera"),
            Self::RiskyTool => ("risky-tool", "is a tool that deletes, deploys, pays or sends"),
            Self::Custom => ("custom", "matches a rule of your own or of this project"),
            Self::Unsaved => ("unsaved", "destroys files that cannot be saved first"),
            Self::Unreadable => ("unreadable", "cannot be checked"),
        }
    }
}

/// How bad a danger is. It decides which is shown first, and how.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gravity {
    Routine,
    /// Hard to take back, or not known.
    Lasting,
    /// Loses data or secrets, or hands over control.
    Destructive,
    /// Takes away the console's own guard.
    Disarming,
    /// Destroys the home folder, a drive, a disk, or the history of a default branch.
    Grave,
}
