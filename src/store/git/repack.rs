//! Writes the objects of some packs into new ones, as deltas where that is smaller. It takes no
//! lock, and changes no existing pack.
//!
//! A delta that exists is copied as it is. Only whole objects are read, newest first, and each may become a delta on a
//! newer one. So the newest version of a file stays whole, and dropping the oldest rewrites nothing else.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use gix::objs::Kind;
use gix::odb::pack::data::entry::Header;

use super::delta;
use super::id::Id;
use super::likeness::Likeness;
use super::objects::Objects;
use super::pack::{Pack, PackedObject};
use super::pack_builder::{Builder, Finished, compress_well, header_of};
use crate::error::Result;
use crate::store::errors::corrupt;
use crate::store::layout::Layout;
use crate::task::Task;

/// Git's own default. Reading an object applies this many deltas at most.
const MAX_DEPTH: usize = 50;
/// After this many deltas one on another, the next goes back to where they began. That keeps chains short.
const LONGEST_RUN: usize = 12;
const BASES_TRIED: usize = 2;
const DELTA_SIZES: std::ops::Range<usize> = 64..64 << 20;
const CACHED_BYTES: usize = 64 << 20;
/// A pack ends at the first whole object past this size, since a delta must be in the pack of its base.
pub const FULL: usize = 64 << 20;
/// Of a whole object with all that depends on it. It keeps offsets far from the 2 GiB that an index can hold.
const MAX_FAMILY_BYTES: usize = 256 << 20;

/// What is to be written anew.
#[derive(Clone, Default)]
pub struct Sources {
    pub packs: Vec<Arc<Pack>>,
    pub loose: Vec<Id>,
}

struct Object<'a> {
    id: Id,
    /// None for a loose object.
    entry: Option<PackedObject<'a>>,
    /// Always an earlier object.
    base: Option<usize>,
    /// A delta made here: its size, and its compressed bytes.
    new_delta: Option<(usize, Vec<u8>)>,
    /// How many deltas lead to it, and the most that lead on from it.
    depth: usize,
    height: usize,
    /// The object that began its run of deltas, and how many have followed.
    run: (usize, usize),
    /// Its bytes and those of all that depends on it.
    family_bytes: usize,
}

struct Repacker<'a> {
    store: &'a Objects,
    task: &'a Task,
    objects: Vec<Object<'a>>,
    cache: Cache,
}

type Content = Rc<(Kind, Vec<u8>)>;

/// The objects that were read last.
#[derive(Default)]
struct Cache {
    by_number: foldhash::HashMap<usize, Content>,
    oldest_first: VecDeque<usize>,
    bytes: usize,
}

/// The new packs are synced, and lie in `layout`'s folder for temporary files.
pub fn repack(
    store: &Objects,
    sources: &Sources,
    keep: &dyn Fn(Id) -> bool,
    layout: &Layout,
    task: &Task,
) -> Result<Vec<Finished>> {
    let mut repacker = Repacker { store, task, objects: Vec::new(), cache: Cache::default() };
    repacker.gather(sources, keep)?;
    repacker.choose_bases()?;
    repacker.write(layout)
}

impl<'a> Repacker<'a> {
    fn gather(&mut self, sources: &'a Sources, keep: &dyn Fn(Id) -> bool) -> Result<()> {
        let mut packs: Vec<&Pack> = sources.packs.iter().map(|pack| &**pack).collect();
        packs.sort_by_key(|pack| (!pack.is_fresh, std::cmp::Reverse(pack.written_at)));
        let mut numbers = foldhash::HashMap::<Id, usize>::default();
        for pack in packs {
            self.task.check()?;
            for entry in pack.checked_entries()? {
                if keep(entry.id) && !numbers.contains_key(&entry.id) {
                    let base = entry.base.and_then(|base| numbers.get(&base).copied());
                    numbers.insert(entry.id, self.objects.len());
                    self.add(entry.id, base.filter(|base| self.objects[*base].depth < MAX_DEPTH), Some(entry));
                }
            }
        }
        for id in sources.loose.iter().filter(|id| keep(**id) && !numbers.contains_key(id)) {
            self.add(*id, None, None);
        }
        for number in (0..self.objects.len()).rev() {
            if let Object { base: Some(base), height, family_bytes, .. } = self.objects[number] {
                let base = &mut self.objects[base];
                base.height = base.height.max(height + 1);
                base.family_bytes += family_bytes;
            }
        }
        Ok(())
    }

    fn add(&mut self, id: Id, base: Option<usize>, entry: Option<PackedObject<'a>>) {
        let depth = base.map_or(0, |base| self.objects[base].depth + 1);
        let family_bytes = entry.as_ref().map_or(0, |entry| entry.compressed.len());
        let run = (self.objects.len(), 0);
        self.objects.push(Object { id, entry, base, new_delta: None, depth, height: 0, run, family_bytes });
    }

    fn choose_bases(&mut self) -> Result<()> {
        let may_shrink = |object: &Object| {
            let is_whole = |entry: &&PackedObject| entry.header.is_base();
            object.entry.as_ref().filter(is_whole).is_none_or(|entry| DELTA_SIZES.contains(&(entry.size as usize)))
        };
        let mut wholes: Vec<usize> = (0..self.objects.len()).collect();
        wholes.retain(|number| self.objects[*number].base.is_none() && may_shrink(&self.objects[*number]));
        let mut likeness = Likeness::new(wholes.len());
        for (done, &number) in wholes.iter().enumerate() {
            self.task.check()?;
            let content = self.read(number)?;
            if DELTA_SIZES.contains(&content.1.len()) {
                let alike = likeness.meet(number, &content.1);
                self.try_bases(number, &content, &alike)?;
            }
            self.task.progress(done + 1, Some(wholes.len()));
        }
        Ok(())
    }

    fn try_bases(&mut self, number: usize, content: &Content, alike: &[usize]) -> Result<()> {
        let (kind, bytes) = &**content;
        let mut best: Option<(usize, usize, Vec<u8>)> = None;
        for &like in alike.iter().take(BASES_TRIED) {
            let Some(base) = self.base_near(like, number) else { continue };
            let limit = best.as_ref().map_or(bytes.len() / 3 * 2, |(.., delta)| delta.len() - 1);
            let (base_kind, base_bytes) = &*self.read(base)?;
            if let Some(delta) = (base_kind == kind).then(|| delta::encode(base_bytes, bytes, limit)).flatten() {
                best = Some((like, base, delta));
            }
        }
        let Some((like, base, delta)) = best else { return Ok(()) };
        let compressed = compress_well(&delta, self.task)?;
        let own_bytes = self.objects[number].entry.as_ref().map_or(0, |entry| entry.compressed.len());
        let added_bytes = self.objects[number].family_bytes - own_bytes + compressed.len();
        let first = self.chain(base).last().unwrap_or(base);
        if self.objects[first].family_bytes + added_bytes > MAX_FAMILY_BYTES {
            return Ok(());
        }
        self.objects[first].family_bytes += added_bytes;
        let Object { depth, run: (began, followed), .. } = self.objects[base];
        let object = &mut self.objects[number];
        object.base = Some(base);
        object.depth = depth + 1;
        object.new_delta = Some((delta.len(), compressed));
        if base == like {
            object.run = (began, followed + 1);
        }
        Ok(())
    }

    /// `like` itself, or the nearest object that it depends on and on which no chain grows too long.
    fn base_near(&self, like: usize, number: usize) -> Option<usize> {
        let (began, followed) = self.objects[like].run;
        let mut chain = self.chain(if followed < LONGEST_RUN { like } else { began });
        chain.find(|base| self.objects[*base].depth + self.objects[number].height < MAX_DEPTH)
    }

    /// The object, its base, and so on.
    fn chain(&self, number: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(number), |number| self.objects[*number].base)
    }

    fn read(&mut self, number: usize) -> Result<Content> {
        if let Some(content) = self.cache.by_number.get(&number) {
            return Ok(content.clone());
        }
        let Object { id, entry, .. } = &self.objects[number];
        let found = entry.as_ref().map_or_else(|| self.store.find(*id), |entry| entry.pack.read(*id))?;
        let content = Rc::new(found.ok_or_else(|| corrupt(format_args!("{id} is missing")))?);
        self.cache.put(number, content.clone());
        Ok(content)
    }

    fn write(mut self, layout: &Layout) -> Result<Vec<Finished>> {
        let mut dependants = vec![Vec::new(); self.objects.len()];
        let mut ahead = Vec::new();
        for (number, object) in self.objects.iter().enumerate().rev() {
            object.base.map_or(&mut ahead, |base| &mut dependants[base]).push(number);
        }
        let mut finished = Vec::new();
        let mut builder = Builder::default();
        while let Some(number) = ahead.pop() {
            self.task.check()?;
            if self.objects[number].base.is_none() && builder.len() >= FULL {
                finished.push(std::mem::take(&mut builder).finish(layout, true)?);
            }
            self.write_one(number, &mut builder, layout)?;
            ahead.append(&mut dependants[number]);
        }
        finished.extend((!builder.is_empty()).then(|| builder.finish(layout, true)).transpose()?);
        Ok(finished)
    }

    fn write_one(&mut self, number: usize, builder: &mut Builder, layout: &Layout) -> Result<()> {
        let Object { id, entry, base, new_delta, .. } = &self.objects[number];
        let id = *id;
        let delta_header =
            base.map(|base| Header::OfsDelta { base_distance: builder.distance_to(self.objects[base].id) });
        match (delta_header, new_delta, entry) {
            (Some(header), Some((size, compressed)), _) => builder.add(layout, id, header, *size as u64, compressed),
            (Some(header), None, Some(entry)) => builder.add(layout, id, header, entry.size, entry.compressed),
            (None, _, Some(entry)) if entry.header.is_base() && !entry.pack.is_fresh => {
                builder.add(layout, id, entry.header, entry.size, entry.compressed)
            }
            _ => {
                let (kind, bytes) = &*self.read(number)?;
                builder.add(layout, id, header_of(*kind), bytes.len() as u64, &compress_well(bytes, self.task)?)
            }
        }
    }
}

impl Cache {
    fn put(&mut self, number: usize, content: Content) {
        self.bytes += content.1.len();
        self.by_number.insert(number, content);
        self.oldest_first.push_back(number);
        while self.bytes > CACHED_BYTES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.bytes -= self.by_number.remove(&oldest).map_or(0, |content| content.1.len());
        }
    }
}
