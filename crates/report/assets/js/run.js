// One result: where its records went, and its rules with their failing records.

const FATES = [['curated', 'good'], ['quarantined', 'warn'], ['dropped', 'plain'], ['held', 'bad']];

const runStatus = (run) => (run.hold ? 'held' : run.has_failed ? 'failed' : run.has_warnings ? 'warning' : 'passed');
const ruleTitle = (rule) => (rule.action ? rule.name : rule.rule);

function fates(rows) {
  const met = FATES.filter(([fate]) => rows[fate] > 0);
  const part = ([fate, tone]) => h(`span.${tone}`, { style: { flexGrow: rows[fate] / rows.read } });
  const key = ([fate, tone]) => h('span.key', h(`i.${tone}`), `${number(rows[fate])} ${fate}`);
  return h('div.fates', met.length > 0 && h('div.stack', { 'aria-hidden': 'true' }, met.map(part)),
    h('p.legend', h('strong', counted(rows.read, 'record')), met.map(key)));
}

function sampleList(samples, showsReasons) {
  return h('ul.samples', samples.map((sample) => h('li',
    h('span.place', `${sample.file}:${sample.line}`),
    h('div', h('code', sample.text), showsReasons && note(prose(sample.failed.join('; ')))))));
}

function ruleBadge(rule) {
  if (rule.is_accepted) return badge('accepted');
  if (rule.outcome === 'ERROR') return badge('unreadable', 'Error');
  return badge(passes(rule) ? 'passed' : rule.action === 'warn' ? 'warning' : 'failed');
}

function metricText(rule, [name, value]) {
  const range = rule.expected?.[name];
  return `${name} = ${number(value)}${range ? ` (expected ${number(range.low)} to ${number(range.high)})` : ''}`;
}

/** Why a rule that records have failed shows none of them. */
function lackOfSamples(rule, run) {
  if (!page.has_values) return 'they were left out of this page';
  if (run.hold || page.kind === 'check') return run.lack ?? 'the object was not evaluated';
  if (rule.action === 'warn') return 'a record that only warns is loaded, and is in the table';
  if (rule.action === 'drop') return 'a dropped record is kept nowhere but in its object';
  return run.lack ?? 'none is in quarantine: `on_row_failure` has kept or dropped them, or they have been taken out';
}

function groupTable(rule) {
  const name = ({ group }) => h('code', Object.entries(group).map(([column, value]) => `${column} = ${JSON.stringify(value)}`).join(', '));
  const row = (group) => [name(group), badge(group.outcome === 'PASS' ? 'passed' : 'failed'), number(group.rows),
    group.message ? prose(group.message) : Object.entries(group.metrics ?? {}).map((metric) => metricText(group, metric)).join(' · ')];
  return disclosure(`The worst ${counted(rule.groups.length, 'group')}`, () => table('Groups', ['Group', 'State', 'Records', 'Finding'], rule.groups.map(row)));
}

function ruleItem(rule, run) {
  const samples = run.samples.filter((sample) => sample.failed.includes(ruleTitle(rule))).slice(0, 5);
  const metrics = Object.entries(rule.metrics ?? {}).filter(([name]) => !(name in run.bins)).map((metric) => metricText(rule, metric));
  const about = [rule.dimension, rule.action && `on violation: ${rule.action}`, rule.failed_rows > 0 && counted(rule.failed_rows, 'failing record')];
  const detail = rule.message ? sentence(rule.message) : metrics.join(' · ');
  return h('li.rule', ruleBadge(rule), h('div',
    h('div.line', h('code.text', rule.action ? `${rule.name}: ${rule.rule}` : rule.rule), h('span.note', about.filter(Boolean).join(' · '))),
    detail.length > 0 && note(prose(detail)),
    rule.groups?.length > 0 && groupTable(rule),
    samples.length > 0 ? sampleList(samples) : rule.failed_rows > 0 && note('No samples: ', prose(lackOfSamples(rule, run)), '.')));
}

/** The bins of `Distribution` and `Histogram`, by column. */
function distributions(run) {
  const columns = new Map();
  for (const [name, count] of Object.entries(run.bins)) {
    const [, column, bin] = name.match(/^Column\.(.*?)\.(?:Distribution|Histogram)(\[.*)$/s);
    columns.set(column, [...(columns.get(column) ?? []), { value: bin, count }]);
  }
  const start = ({ value }) => (/^\[[^,]+, [^,]+[)\]]$/.test(value) ? Number(value.slice(1).split(',')[0].replace(/inf$/i, 'Infinity')) : NaN);
  const card = ([column, bins]) => h('article.card.column', h('h3', column),
    frequencies(bins.sort((a, b) => start(a) - start(b) || b.count - a.count), sum(bins, (bin) => bin.count) || 1, 30));
  return columns.size > 0 && section('Distributions', longList('ul.columns', [...columns], card));
}

/** The samples of no rule that the run had: malformed records, and those that fail a rule which was edited since. */
function otherItem(run) {
  const titles = new Set(run.rules.map(ruleTitle));
  const samples = run.samples.filter((sample) => !sample.failed.some((reason) => titles.has(reason))).slice(0, 10);
  if (run.rows.malformed > 0) {
    return h('li.rule', badge('failed', 'Malformed'), h('div', h('div.line', `${counted(run.rows.malformed, 'record')} could not be parsed or typed`),
      samples.length > 0 ? sampleList(samples, true) : note('No samples: ', prose(lackOfSamples({}, run)), '.')));
  }
  return samples.length > 0 && h('li.rule', badge('failed', 'Other'), h('div', h('div.line', 'Malformed, or failing a rule as it is now'), sampleList(samples, true)));
}

function runView(run, { isAudit = false } = {}) {
  const isNotable = (rule) => rule.outcome !== 'PASS' || rule.failed_rows > 0;
  const [notable, quiet] = [run.rules.filter(isNotable), run.rules.filter((rule) => !isNotable(rule))];
  const ruleList = (rules, ...more) => h('ul.rules', rules.map((rule) => ruleItem(rule, run)), more);
  return [
    run.hold && problem(run.hold.reason),
    run.way_out && h('p', advice(run.way_out)),
    run.over_budget && !run.hold && problem('More records failed than `alert_above` allows.'),
    isAudit ? note(`${counted(run.rows.read, 'record')} evaluated`) : fates(run.rows),
    run.generation > 0 && !run.hold && note('The records are counted as they stand after the last replay, and the rules as it found them.'),
    ruleList(notable, otherItem(run)),
    quiet.length > 0 && disclosure(`${counted(quiet.length, 'rule')} passed`, () => ruleList(quiet), notable.length === 0),
    run.notices.map((notice) => note(prose(sentence(notice)))),
    h('p.note.origin', 'Run ', h('code', run.id), run.generation > 0 && `, replay ${run.generation}`, ' · ', when(run.started_at), ` · ${duration(run.duration_ms)} · `, run.source),
  ];
}

function scoreTiles(run) {
  const scoreTile = (label, found) => found && tile(label, scoreCell(found), `${found.passed} of ${counted(found.all, 'rule')}`);
  return score(run) && h('div.tiles', scoreTile('Score', score(run)), DIMENSIONS.map((name) => scoreTile(sentence(name), score(run, name))));
}

function checkView() {
  return [h('div.title', h('h1', page.title), badge(runStatus(page.run))), note('What a run would do with this data. Nothing was stored.'),
    scoreTiles(page.run), section('Rules', h('div.card', runView(page.run))), distributions(page.run)];
}
