//! Keeping the segments few: those of about one size become one, without the keys of superseded loads.
//!
//! Keys that are past the window stay, since an old object may be gated again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

use chrono::{TimeDelta, Utc};
use lakegate_context::{DatasetContext, Error, Result};
use lakegate_ledger::{Ledger, control};
use lakegate_rules::keys::Key;
use lakegate_store::par_map;

use crate::build::delete_epochs_before;
use crate::definition::Definitions;
use crate::hash::key_of;
use crate::head::{Head, lost_in};
use crate::segment::{Load, Segment, SegmentWriter};

const FAN_IN: usize = 4;
const MOST_INPUTS: usize = 32;
/// Segments up to this size count as equal.
const SMALLEST_TIER: u64 = 1024;
/// With fewer keys, a load costs less to carry along than to ask its ledger about.
const WORTH_ASKING: u64 = 1000;
/// An attempt that has stalled for longer finds its segment gone, and begins again.
const ORPHAN_AGE: TimeDelta = TimeDelta::days(1);

/// The hourly job: merges segments of any size, and deletes the files that the index does not name.
pub fn optimize(cx: DatasetContext) -> Result<()> {
    let control = control(cx)?;
    let epoch = control.keys.number;
    if epoch == 0 {
        return Ok(());
    }
    delete_epochs_before(cx, epoch)?;
    let mut files = cx.store().list(&Head::folder(cx, epoch))?;
    let is_current = control.keys.definition == Definitions::of(cx.dataset).id(&control);
    let Some(head) = Head::document(cx, epoch).get()?.filter(|_| is_current) else { return Ok(()) };
    files.retain(|file| {
        let name = file.location.name();
        Utc::now() - file.modified > ORPHAN_AGE && !head.has(&name) && !name.ends_with(".json")
    });
    par_map(&files, |file| cx.store().delete(&file.location))?;
    merge_segments(cx, epoch, &head, u64::MAX)
}

/// Makes no segment of more than `most` keys.
pub(crate) fn merge_segments(cx: DatasetContext, epoch: u32, head: &Head, most: u64) -> Result<()> {
    let (folder, mut head) = (Head::folder(cx, epoch), head.clone());
    while let Some(inputs) = next_inputs(&head, most) {
        let merged = match merge(cx, epoch, &inputs) {
            // Another worker has merged them.
            Err(error) if lost_in(&folder, &error).is_some() => return Ok(()),
            merged => merged?,
        };
        let now = Head::document(cx, epoch).update(|stored| {
            let Some(mut now) = stored.clone().filter(|now| inputs.iter().all(|input| now.has(&input.name)))
            else {
                return Ok((None, stored));
            };
            now.segments.retain(|segment| !inputs.contains(segment));
            now.segments.push(merged.clone());
            Ok((Some(now.clone()), Some(now)))
        })?;
        let unused =
            inputs.iter().chain([&merged]).filter(|it| now.as_ref().is_none_or(|now| !now.has(&it.name)));
        par_map(&Vec::from_iter(unused), |segment| cx.store().delete(&folder.join(&segment.name)))?;
        let Some(now) = now else { break };
        head = now;
    }
    Ok(())
}

fn next_inputs(head: &Head, most: u64) -> Option<Vec<Segment>> {
    let mut tiers = BTreeMap::<_, Vec<_>>::new();
    for segment in &head.segments {
        let tier = tiers.entry(segment.entries.max(SMALLEST_TIER).ilog(FAN_IN as u64)).or_default();
        if tier.len() < MOST_INPUTS
            && tier.iter().chain([segment]).map(|it: &Segment| it.entries).sum::<u64>() <= most
        {
            tier.push(segment.clone());
        }
    }
    tiers.into_values().find(|tier| tier.len() >= FAN_IN)
}

fn merge(cx: DatasetContext, epoch: u32, inputs: &[Segment]) -> Result<Segment> {
    let (store, folder) = (cx.store(), Head::folder(cx, epoch));
    let readers = par_map(&Vec::from_iter(inputs), |input| input.open(store, &folder))?;
    let loads = par_map(&readers, |reader| reader.all_loads())?;
    let superseded = superseded_among(cx, &Vec::from_iter(loads.iter().flatten()))?;

    let mut writer = SegmentWriter::new(store, &folder, inputs.iter().map(|input| input.entries).sum())?;
    let mut streams: Vec<_> =
        readers.iter().map(|reader| (reader.strides(), Vec::<Key>::new().into_iter())).collect();
    let mut next = |input: usize| {
        let (strides, stride) = &mut streams[input];
        if stride.len() == 0 {
            cx.environment.check_in_time(&folder)?;
            *stride = strides.next().transpose()?.unwrap_or_default().into_iter();
        }
        Ok::<_, Error>(stride.next().map(|entry| Reverse((entry, input))))
    };
    let mut heads: BinaryHeap<_> =
        (0..inputs.len()).filter_map(|input| next(input).transpose()).collect::<Result<_>>()?;
    // A load gets its new number with its first key that stays.
    let mut numbers: Vec<Vec<_>> =
        loads.iter().map(|loads| loads.iter().map(|it| (!superseded.contains(it), None)).collect()).collect();
    let mut kept = Vec::new();
    while let Some(Reverse((entry, input))) = heads.pop() {
        heads.extend(next(input)?);
        let old = entry as u32 as usize;
        if let Some((load, (true, number))) = loads[input].get(old).zip(numbers[input].get_mut(old)) {
            let number = number.get_or_insert_with(|| {
                kept.push(load.clone());
                kept.len() as u32 - 1
            });
            writer.push(key_of(entry), *number)?;
        }
    }
    Ok(Segment {
        through: inputs.iter().map(|input| input.through).max().unwrap_or(0),
        ..writer.finish(&kept)?
    })
}

/// It asks about the large loads, and about the keys that were loaded more than once.
fn superseded_among(cx: DatasetContext, loads: &[&Load]) -> Result<HashSet<Load>> {
    let mut by_key = HashMap::<_, Vec<_>>::new();
    for (load, (key_id, sequence)) in
        loads.iter().filter_map(|load| Some((*load, Ledger::parse_slot(&load.slot)?)))
    {
        by_key.entry(key_id).or_default().push((load, sequence));
    }
    by_key.retain(|_, loads| loads.len() > 1 || loads[0].0.keys >= WORTH_ASKING);
    let found = par_map(&Vec::from_iter(by_key), |(key_id, loads)| {
        let state = Ledger::of(cx).key(key_id)?;
        let superseded = loads.iter().filter(|(_, sequence)| state.is_superseded(*sequence));
        Ok::<Vec<_>, Error>(superseded.map(|(load, _)| (*load).clone()).collect())
    })?;
    Ok(found.into_iter().flatten().collect())
}
