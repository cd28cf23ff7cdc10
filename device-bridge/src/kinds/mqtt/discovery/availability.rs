//! Whether an entity says that it can be reached.

use super::feeds::{Feed, Feeds, Moment};

const SILENT: &str = "it has not said that it is online; check its power and its network";
const UNREADABLE: &str = "its availability has a template or a payload that is not supported, so \
                          it is not known to be online; announce it with a simpler one";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Availability {
    pub signals: Vec<Signal>,
    pub rule: Rule,
    /// It has a further signal that we cannot read, and that may be saying offline.
    pub has_unreadable: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Signal {
    pub feed: Feed,
    pub online: String,
    pub offline: String,
}

/// Which signals must say that it is online.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Rule {
    #[default]
    Latest,
    All,
    Any,
    /// For signals that the person may have switched off.
    AllThatSpoke,
}

impl Availability {
    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        self.signals.iter().map(|signal| &signal.feed)
    }

    pub fn is_online(&self, feeds: &Feeds) -> bool {
        let mut words = self.signals.iter().map(|signal| signal.word(feeds));
        let says_online = |word| matches!(word, Some((_, true)));
        match self.rule {
            Rule::Any if self.has_unreadable => words.any(says_online),
            _ if self.has_unreadable => false,
            _ if self.signals.is_empty() => true,
            Rule::Latest => says_online(words.flatten().max()),
            Rule::All => words.all(says_online),
            Rule::Any => words.any(says_online),
            Rule::AllThatSpoke => words.flatten().all(|(_, is_online)| is_online),
        }
    }

    /// Whether it is offline by a signal's word, rather than for want of one.
    pub fn says_offline(&self, feeds: &Feeds) -> bool {
        let mut words = self.signals.iter().filter_map(|signal| signal.word(feeds));
        words.any(|(_, is_online)| !is_online) && !self.is_online(feeds)
    }

    /// Why it is not online, if it is not.
    pub fn problem(&self, feeds: &Feeds) -> Option<&'static str> {
        let cause = if self.has_unreadable { UNREADABLE } else { SILENT };
        (!self.is_online(feeds)).then_some(cause)
    }
}

impl Signal {
    /// When it last spoke, and whether it said online.
    fn word(&self, feeds: &Feeds) -> Option<(Moment, bool)> {
        let heard = feeds.heard(&self.feed)?;
        let is_offline = heard.text == self.offline;
        (is_offline || heard.text == self.online).then_some((heard.at, !is_offline))
    }
}
