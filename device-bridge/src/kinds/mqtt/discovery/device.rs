//! One physical device, put together from all that was announced of it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use protocol::device::Values;

use super::entity::{Announcement, Category, Entity};
use super::feeds::{Feed, Feeds};
use super::ids::{Basis, WantedId};
use super::names::{self, slug};
use super::point::Point;
use super::sources::Group;

/// Below the broker's 16 KiB, with room for the count of what is left out.
const MAX_STATE: usize = 15 * 1024;

#[derive(Debug)]
pub struct Device {
    pub group: Group,
    /// Those that can be controlled come first, and the main one first of all.
    pub parts: Vec<Part>,
}

/// An entity, with the names that it has in its device.
#[derive(Debug)]
pub struct Part {
    announcement: Arc<Announcement>,
    index: usize,
    pub action: Option<String>,
    /// What release 0.1 called the action, if that differs.
    pub first_action: Option<String>,
    /// One for each point.
    fields: Vec<String>,
}

impl Part {
    pub fn entity(&self) -> &Entity {
        &self.announcement.entities[self.index]
    }

    /// Each field's name, and its point.
    pub fn fields(&self) -> impl Iterator<Item = (&String, &Point)> {
        self.fields.iter().zip(&self.entity().points)
    }

    /// Names its action and its fields after `word`, or with none, as those of the main entity.
    fn name(&mut self, word: Option<&str>, taken: &mut HashSet<String>) {
        let entity = &self.announcement.entities[self.index];
        let points = entity.points.iter().map(|point| point.name);
        let Some(word) = word else {
            self.fields = points.map(|point| names::take(point, taken)).collect();
            self.action = Some("set".into());
            return;
        };
        let name = slug(word).unwrap_or_else(|| entity.category.name().into());
        let name = names::take(&name, taken);
        self.action = entity.is_controllable().then(|| format!("set_{name}"));
        self.fields = vec![name.clone()];
        self.fields
            .extend(points.skip(1).map(|point| names::take(&format!("{name}_{point}"), taken)));
    }
}

impl Device {
    /// None if there is nothing to show of it.
    pub fn assemble(group: Group) -> Option<Self> {
        let territories = Vec::from_iter(
            group.iter().filter_map(|(_, announcement)| announcement.territory.as_ref()),
        );
        let mut parts = Vec::new();
        for (_, announcement) in &group {
            for (index, entity) in announcement.entities.iter().enumerate() {
                let is_retold = territories.iter().any(|territory| entity.lies_in(territory));
                if announcement.territory.is_some() || !is_retold {
                    let announcement = Arc::clone(announcement);
                    parts.push(Part {
                        announcement,
                        index,
                        action: None,
                        first_action: None,
                        fields: Vec::new(),
                    });
                }
            }
        }
        parts.sort_by(|a, b| rank(a.entity()).cmp(&rank(b.entity())));
        parts.shrink_to_fit();
        name_parts(&mut parts, |_| false);
        // Some products give all their controls one key, which then says nothing of any of them.
        let controls = parts.iter().filter(|part| part.action.is_some());
        let keys = Vec::from_iter(controls.map(|part| part.entity().key.clone()));
        let is_shared = |entity: &Entity| keys.iter().filter(|key| **key == entity.key).count() > 1;
        if parts.iter().any(|part| is_shared(part.entity())) {
            parts.iter_mut().for_each(|part| part.first_action = part.action.take());
            name_parts(&mut parts, is_shared);
        }
        (!parts.is_empty()).then_some(Self { group, parts })
    }

    pub fn wanted(&self) -> WantedId {
        let aliases = self.announcements().flat_map(|announcement| &announcement.aliases);
        let aliases = BTreeSet::from_iter(aliases);
        let aliases = Vec::from_iter(aliases.into_iter().cloned());
        let main = self.parts[0].entity();
        let (id, basis) = match self.name() {
            // A name in another script has no slug, but an address is as lasting.
            Some(name) => (slug(name).or_else(|| slug(&aliases[0])), Basis::DeviceName),
            None => {
                (slug(&main.label).or_else(|| slug(&main.key)), Basis::Entity(main.key.clone()))
            }
        };
        WantedId { id: id.unwrap_or_else(|| main.category.name().into()), basis, aliases }
    }

    pub fn label(&self) -> &str {
        self.name().or(self.entities().next().map(|main| &*main.label)).unwrap_or_default()
    }

    pub fn model(&self) -> &str {
        let mut models = self.announcements().map(|announcement| &*announcement.model);
        models.find(|model| !model.is_empty()).unwrap_or_default()
    }

    pub fn room(&self) -> &str {
        let mut rooms = self.announcements().map(|announcement| &*announcement.room);
        rooms.find(|room| !room.is_empty()).unwrap_or_default()
    }

    /// Whether what it reports can change what it may be set to.
    pub fn has_open_range(&self) -> bool {
        self.entities().flat_map(|entity| &entity.points).any(|point| point.fahrenheit.is_some())
    }

    pub fn category(&self) -> Category {
        self.entities().next().map(|main| main.category).unwrap_or_default()
    }

    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.parts.iter().map(Part::entity)
    }

    pub fn controllable(&self) -> impl Iterator<Item = &Entity> {
        self.entities().filter(|entity| entity.is_controllable())
    }

    pub fn feeds(&self) -> impl Iterator<Item = &Feed> {
        self.entities().flat_map(Entity::feeds)
    }

    /// Why it is offline, which it is when all its entities are.
    pub fn problem(&self, feeds: &Feeds) -> Option<&'static str> {
        self.entities().map(|entity| entity.availability.problem(feeds)).min().flatten()
    }

    /// Every field that can be read, as null while it is not known.
    pub fn state(&self, feeds: &Feeds) -> Values {
        let (mut state, mut bytes, mut left_out) = (Values::new(), 0, 0);
        for (name, point) in self.parts.iter().flat_map(Part::fields) {
            let Some(reading) = &point.reading else { continue };
            let value = reading.value(feeds);
            bytes += name.len() + value.to_string().len() + r#""":,"#.len();
            if bytes <= MAX_STATE {
                state.insert(name.clone(), value);
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            state.insert("fields_left_out".into(), left_out.into());
        }
        state
    }

    fn name(&self) -> Option<&str> {
        self.announcements().map(|announcement| &*announcement.name).find(|name| !name.is_empty())
    }

    fn announcements(&self) -> impl Iterator<Item = &Announcement> {
        self.group.iter().map(|(_, announcement)| &**announcement)
    }
}

/// Names each part after its key, or after its label where `needs_label`.
fn name_parts(parts: &mut [Part], needs_label: impl Fn(&Entity) -> bool) {
    let mut taken = HashSet::new();
    for (place, part) in parts.iter_mut().enumerate() {
        let entity = part.entity();
        let word = match needs_label(entity) {
            true => Some(entity.label.clone()),
            false => (place > 0 || !entity.is_controllable()).then(|| entity.key.clone()),
        };
        part.name(word.as_deref(), &mut taken);
    }
}

fn rank(entity: &Entity) -> impl Ord {
    // A shorter key is the plainer one, and puts relay 2 before relay 10.
    let key = (entity.key.len(), &entity.key);
    // What is new comes last, so that `set` still means what it was adopted as.
    (!entity.is_controllable(), entity.is_new(), entity.is_auxiliary, entity.category, key)
}
