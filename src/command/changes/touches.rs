//! The places that one call of a traced command is about to change.

use super::sight::Sight;
use crate::boundary::Place;
use crate::command::process::trace::Effect;
use crate::disk::Kind;
use crate::path::WorkPath;

#[derive(Default)]
pub struct Touches {
    places: Vec<(Place, Effect)>,
    /// Where a folder may arrive, with files that no call names.
    pub moved_to: Vec<WorkPath>,
    /// Where the places are hard links to one file: the one that the call names.
    pub named: Option<WorkPath>,
    pub makes_folder: bool,
}

impl Touches {
    pub fn of_change(place: Place, other_names: Vec<Place>, effect: Effect) -> Touches {
        let named = (!other_names.is_empty()).then(|| place.path().clone());
        let places = std::iter::once(place).chain(other_names).map(|place| (place, effect));
        Touches { places: places.collect(), moved_to: Vec::new(), named, makes_folder: false }
    }

    pub fn of_new_folder(place: Place) -> Touches {
        Touches { places: vec![(place, Effect::Create)], makes_folder: true, ..Touches::default() }
    }

    /// An end is None where it lies outside the mounts.
    pub fn of_rename(sight: &Sight, [from, to]: [Option<Place>; 2], exchanges: bool) -> Touches {
        if from.as_ref().is_some_and(|from| !from.exists()) {
            return Touches::default();
        }
        // What comes from outside the mounts may be a folder.
        let brings_folder = from.as_ref().is_none_or(Place::is_dir);
        let arrivals = to.iter().filter(|_| brings_folder).chain(from.iter().filter(|_| exchanges));
        let moved_to = arrivals.map(|place| place.path().clone()).collect();
        let departures = from.iter().chain(to.iter().filter(|_| exchanges));
        let beneath: Vec<Place> = departures.flat_map(|place| sight.all_beneath(place)).collect();
        let effect = |place: &Place| if place.exists() { Effect::Remove } else { Effect::Create };
        let places = beneath.into_iter().chain(from).chain(to).map(|place| {
            let effect = effect(&place);
            (place, effect)
        });
        Touches { places: places.collect(), moved_to, named: None, makes_folder: false }
    }

    /// Leaves out what will fail, or changes nothing that history or the trash could hold.
    pub fn effective(&self) -> impl Iterator<Item = &(Place, Effect)> {
        self.places.iter().filter(|(place, effect)| match effect {
            _ if place.leaf().is_some_and(|meta| meta.kind == Kind::Special) => false,
            Effect::Create => !place.exists(),
            Effect::Remove => place.exists(),
            Effect::SetMode(_) => place.exists(),
            Effect::SetTimes => place.leaf().is_some(),
            Effect::Overwrite { creates } | Effect::Edit { creates, .. } => {
                place.leaf().is_some() || (*creates && !place.exists())
            }
        })
    }
}
