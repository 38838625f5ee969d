// What `lakegate status` says of a dataset, and its quarantine.

/** An object of which nothing was loaded, although it is not held. */
const isWhollyQuarantined = ({ rows }) => rows.quarantined > 0 && rows.quarantined === rows.read;

function pendingText({ name, pending, pending_objects: count, paused }) {
  const named = pending.slice(0, 3).join(', ') + (count > 3 ? ', …' : '');
  return [h('strong', `${number(count)} pending`), `: ${named}. `, !paused && advice(`unless the gate is at work, \`lakegate run ${name}\``)];
}

function outsideFindings(node) {
  if (!outsideStatus(node)) return [];
  return [node.failed_assertions.length > 0 && `Checks of another tool failed: ${node.failed_assertions.join(', ')}`,
    node.warned_assertions.length > 0 && `Checks of another tool warn: ${node.warned_assertions.join(', ')}`];
}

/** All that waits, but for held objects. A list shows up to `most`. */
function waitingFindings(subject, most) {
  const { name, paused, late, unapplied_changes: unapplied } = subject;
  const others = (all, noun) => all > most && `${counted(all - most, noun)} more`;
  return [
    ...subject.problems.map((text) => prose(sentence(text))),
    paused && [h('strong', 'Paused'), ' since ', when(paused.since), `, by ${paused.who}`, paused.reason ? `: ${paused.reason}. ` : '. ', command(`lakegate resume ${name}`)],
    late && prose(sentence(late)),
    subject.pending_objects > 0 && pendingText(subject),
    ...subject.incomplete.slice(0, most).map(({ folder, since, reason }) => [h('strong', folder), ' is incomplete since ', when(since), ': ', prose(reason)]),
    others(subject.incomplete_deliveries, 'incomplete folder'),
    ...subject.failed.slice(0, most).map(({ file, way_out: wayOut }) => ['The failure of ', h('strong', file), ' is open. ', advice(wayOut)]),
    others(subject.failed.length, 'open failure'),
    ...subject.unfinished.slice(0, most).map((work) => ['Unfinished: ', prose(work)]),
    unapplied > 0 && `The upsert table lacks ${counted(unapplied, 'change')} in quarantine`,
    ...(subject.is_audit ? [] : outsideFindings(nodeOf(subject))),
  ].filter(Boolean);
}

function quarantineText({ quarantined_records: records, quarantined_objects: objects, quarantine: { reasons: [commonest] } }) {
  return [`${counted(records, 'record')} of ${counted(objects, 'object')} in quarantine`, commonest && [', most often for ', h('code', commonest.reason)]];
}

function reasonList({ name, quarantine, quarantined_records: all }) {
  const item = ({ reason, records, objects, samples }) => disclosure(
    [h('strong', number(records)), ' ', h('code', reason), h('span.note', ` in ${counted(objects, 'object')}`)],
    () => (samples.length > 0 ? sampleList(samples) : note('Samples were left out of this page.')));
  return h('div.card', longList('ul.edges', quarantine.reasons, item),
    quarantine.counted < all && note(`The newest ${number(quarantine.counted)} of ${counted(all, 'record')} are counted. `, command(`lakegate sql 'SELECT failed, count(*) FROM quarantine."${name}" GROUP BY failed'`)),
    note('A record counts under each rule that it failed. After fixing the rules: ', command(`lakegate replay ${name}`)));
}

function shardTable(shards) {
  const row = (shard) => [h('code', shard.shard), h('code', shard.offset), number(shard.batches), when(shard.newest),
    age((new Date(page.generated_at) - new Date(shard.newest)) / 1000), age(shard.lag_seconds)];
  return table('Shards', ['Shard', 'Offset', 'Batches', 'Newest message', 'Age', 'Lag when it landed'], shards.map(row));
}
