// The first page: what needs attention, then every dataset.

const needsAttention = (subject) => isFailing(subject.status) || subject.problems.length > 0;

function failureText(run) {
  const failing = run.rules.filter((rule) => !passes(rule) && rule.action !== 'warn');
  const causes = failing.slice(0, 2).map((rule) => [h('code', ruleTitle(rule)), rule.message && [': ', prose(rule.message)]]);
  if (failing.length > 2) causes.push(`${number(failing.length - 2)} more`);
  if (run.rows.malformed > 0) causes.push(counted(run.rows.malformed, 'malformed record'));
  if (run.over_budget) causes.push('more bad records than the budget allows');
  return [h('strong', fileName(run.source)), ' failed: ', causes.map((cause, place) => [place > 0 && '; ', cause])];
}

function findings(subject) {
  const { latest, held, held_objects: heldObjects, quarantined_objects: quarantined } = subject;
  const shown = held.slice(0, 2);
  return h('ul.findings', [
    subject.late && prose(sentence(subject.late)),
    ...shown.map((run) => [h('strong', fileName(run.source)), ' is held: ', prose(run.hold.reason)]),
    heldObjects > shown.length && `${number(heldObjects - shown.length)} more held`,
    latest?.has_failed && !latest.hold && failureText(latest),
    quarantined > 0 && `Records of ${counted(quarantined, 'object')} wait in quarantine`,
    ...subject.problems.map((text) => prose(sentence(text))),
  ].filter(Boolean).map((finding) => h('li', finding)));
}

function downstreamSummary(node) {
  if (!page.lineage) return note('Who is downstream is not known.');
  const downstream = downstreamOf(node);
  const owners = node ? ownersBelow(node) : [];
  if (downstream.length === 0) return owners.length ? note('Read by jobs of ', ownerChips(owners)) : note('Nothing is known to be downstream.');
  // A dashboard says more to most readers than the tables on the way to it.
  const shown = downstream.toSorted((a, b) => (b.kind === 'consumer') - (a.kind === 'consumer')).slice(0, 4);
  return [h('span.label', `${number(downstream.length)} downstream`),
    h('ul.plain-list', shown.map((other) => h('li.line', h('a', { href: nodeRoute(other) }, other.label), h('span', ownerChips(other.owners))))),
    downstream.length > shown.length && h('a.note', { href: nodeRoute(node) }, `All, with ${counted(owners.length, 'owner')}`)];
}

function attentionCard({ status, link, owners, body, node }) {
  return h(`article.card.attention.${STATUSES[status].tone}`,
    h('div', h('div.title', h('h3', link), badge(status), ownerChips(owners)), body), h('div.impact', downstreamSummary(node)));
}

function attentionItems() {
  const ofSubject = (subject) => () => attentionCard({
    status: isFailing(subject.status) ? subject.status : 'unreadable',
    link: subjectLink(subject),
    owners: [subject.owner].filter(Boolean),
    body: findings(subject),
    node: nodeOf(subject),
  });
  const ofOutsider = (node) => () => attentionCard({
    status: 'failed',
    link: h('a.name', { href: nodeRoute(node) }, node.label),
    owners: node.owners,
    body: h('p', `Its own checks failed: ${node.failed_assertions.join(', ')}`),
    node,
  });
  const outsiders = nodes.filter((node) => !node.gate && node.failed_assertions?.length);
  return [...subjects.filter(needsAttention).map(ofSubject), ...outsiders.map(ofOutsider)];
}

function subjectTable() {
  const dimensions = DIMENSIONS.filter((name) => subjects.some((subject) => score(subject.latest, name)));
  const row = (subject) => [
    [subjectLink(subject), subject.owner && h('div.note', subject.owner)],
    badge(subject.status),
    scoreCell(score(subject.latest)),
    ...dimensions.map((name) => scoreCell(score(subject.latest, name))),
    runStrip(subject.trends.runs),
    subject.latest ? h('span.note', when(subject.latest.started_at)) : '–',
  ];
  return table('Datasets', ['Name', 'State', 'Score', ...dimensions.map(sentence), 'Recent runs', 'Latest run'], subjects.map(row));
}

function overviewTiles() {
  const datasets = subjects.filter((subject) => !subject.is_audit);
  const runs = datasets.flatMap((subject) => subject.trends.runs);
  const read = sum(runs, (run) => run.rows.read);
  const atRisk = nodes.filter((node) => node.status === 'at_risk');
  return h('div.tiles',
    tile('Records curated', read ? percent(sum(runs, (run) => run.rows.curated) / read) : '–', `of ${counted(read, 'record')} in ${counted(runs.length, 'recent run')}`),
    tile('Held objects', number(sum(datasets, (subject) => subject.held_objects)), 'waiting in landing'),
    tile('Objects with bad records', number(sum(datasets, (subject) => subject.quarantined_objects)), 'which wait in quarantine'),
    tile('At risk downstream', page.lineage ? number(atRisk.length) : '–', `with ${counted(ownersOf(atRisk).length, 'owner')}`));
}

function overviewView() {
  const items = attentionItems();
  const calm = subjects.some((subject) => subject.latest) ? 'Nothing needs attention' : 'Nothing has been gated yet';
  return [
    h('div.title', h('h1', items.length ? `${counted(items.length, 'dataset')} ${items.length === 1 ? 'needs' : 'need'} attention` : calm)),
    note(page.title),
    page.lineage_problem && problem(`cannot read the lineage: ${page.lineage_problem}`),
    overviewTiles(),
    items.length > 0 && section('Needs attention', longList('ul.cards', items, (draw) => draw())),
    subjects.length > 0 && section(subjects.some((subject) => subject.is_audit) ? 'Datasets and audits' : 'Datasets', subjectTable()),
  ];
}
