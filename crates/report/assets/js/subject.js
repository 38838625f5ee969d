// The page of one dataset or audit.

/** Objects that a replay could change. The latest run is shown above them, and is not repeated. */
function unsettledSection(title, runs, count, subject) {
  const others = runs.filter((run) => run.id !== subject.latest?.id);
  const summary = (run) => [h('strong', fileName(run.source)), h('span.note', ` ${number(run.rows.held + run.rows.quarantined)} of ${counted(run.rows.read, 'record')} · `, when(run.started_at))];
  return others.length > 0 && section(title,
    h('div.cards', others.map((run, place) => h('div.card', disclosure(summary(run), () => runView(run), place === 0)))),
    count > runs.length && note(`${number(count - runs.length)} more are not listed.`));
}

function nodeList(some) {
  const item = (node) => [h('a', { href: nodeRoute(node) }, node.label), h('span', node.kind === 'consumer' && h('span.note', 'consumer '), ownerChips(node.owners))];
  return longList('ul.node-list', some, item);
}

function subjectView(name) {
  const subject = subjectsByName.get(name);
  if (!subject) return missingView(`This report has no dataset “${name}”.`);
  const { latest, profile, held_objects: held, quarantined_objects: quarantined } = subject;
  const hasAnomaly = latest?.rules.some((rule) => rule.expected && !passes(rule));
  const node = nodeOf(subject);
  const downstream = downstreamOf(node);
  return [
    h('div.title', h('h1', subject.name), badge(subject.status), ownerChips([subject.owner].filter(Boolean)),
      node && h('a.button', { href: nodeRoute(node) }, 'Show in lineage')),
    subject.is_audit ? note('An audit of ', h('code', subject.dataset ?? subject.table)) : subject.table && note('Table ', h('code', subject.table)),
    subject.late && problem(subject.late),
    subject.problems.map(problem),
    scoreTiles(latest),
    subject.status === 'no_runs' && note('There is no result yet.'),
    latest && section('Latest run', h('div.card',
      h('div.title', h('h3', fileName(latest.source)), badge(runStatus(latest))), runView(latest, { isAudit: subject.is_audit }))),
    hasAnomaly && !subject.is_audit && note('If this is the new baseline, ', h('code', `lakegate accept ${subject.name}`), ' says so.'),
    unsettledSection('Held objects', subject.held, held, subject),
    unsettledSection('In quarantine', subject.quarantined, quarantined, subject),
    held + quarantined > 0 && note('After fixing the rules, ', h('code', `lakegate replay ${subject.name}`), ' tries these records again.'),
    downstream.length > 0 && section('Downstream', h('div.card', nodeList(downstream))),
    subject.trends.runs.length > 0 && section('Over time', trendsView(subject.trends)),
    profile && section('Profile', note(`Of ${counted(profile.rows, 'record')} from the newest curated files.`), columnCards(profile)),
  ];
}
