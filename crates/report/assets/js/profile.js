// What data is like, column by column.

function histogram(bins) {
  const most = Math.max(...bins.map((bin) => bin.count), 1);
  const hasScale = 'from' in bins[0];
  const label = (bin) => `${hasScale ? `${number(bin.from)} to ${number(bin.to)}: ` : ''}${counted(bin.count, 'value')}`;
  const bar = (bin) => h('span', { title: label(bin) }, h('i', { style: { height: bin.count ? `${Math.max(3, (bin.count / most) * 100)}%` : 0 } }));
  return [h('div.histogram', { role: 'img', 'aria-label': `Histogram. ${bins.map(label).join('; ')}` }, bins.map(bar)),
    hasScale && h('div.ends.note', h('span', number(bins[0].from)), h('span', number(bins.at(-1).to)))];
}

function frequencies(values, all, most = 5) {
  const row = ({ value, count }) => h('li', h('code', { title: value }, value === '' ? '(empty)' : value), meter(count / all), h('span.note', number(count)));
  return h('ul.frequencies', values.slice(0, most).map(row));
}

function columnCard(column) {
  const figure = (name, value) => (value === undefined || value === null ? null : `${column.approximate.includes(name) ? '≈ ' : ''}${number(value)}`);
  const isNumber = column.histogram?.length > 0;
  return h('article.card.column',
    h('div.line', h('h3', column.name), h('code.note', { title: column.type }, column.type)),
    isNumber ? histogram(column.histogram) : column.top?.length > 0 && frequencies(column.top, column.count),
    facts([
      ['Null', percent(column.count ? column.nulls / column.count : 0)],
      ['Distinct', figure('distinct', column.distinct)],
      ['Blank', column.blanks > 0 && number(column.blanks)],
      ['NaN or infinite', column.not_finite > 0 && number(column.not_finite)],
      ['Mean', figure('mean', column.mean)],
      ['Median', figure('percentiles', column.percentiles?.p50)],
      ['Outliers', figure('outliers', column.outliers?.count)],
      ['Values', column.masked && 'masked'],
      ['Least', column.min],
      ['Greatest', column.max],
    ]));
}

const columnCards = (profile) => longList('ul.columns', profile.columns, columnCard, 48);

function skewView(skew) {
  return section(`Skew of ${skew.key.join(', ')}`, h('div.card',
    facts([
      ['Keys', number(skew.distinct_keys)],
      ['Null keys', number(skew.null_keys)],
      ['Partitions used', `${number(skew.used_partitions)} of ${number(skew.partitions)}`],
      ['Largest partition', counted(skew.largest_partition, 'record')],
      ['Median partition', counted(skew.median_partition, 'record')],
    ]),
    skew.hot_keys.length > 0 && frequencies(skew.hot_keys, page.profile.rows),
    skew.advice.map((advice) => h('p', `${sentence(advice.text)}.`))));
}

function profileView() {
  const { rows, malformed, columns, relations, skew, notices, is_sample: isSample } = page.profile;
  const keys = relations?.candidate_keys.map((key) => key.columns.join(' + ')) ?? [];
  const pairs = relations?.correlations.slice(0, 10).map((pair) => [...pair.columns, pair.pearson.toFixed(2)]) ?? [];
  return [
    h('div.title', h('h1', page.title)),
    note(isSample ? 'The profile of a sample.' : 'The profile of all records.'),
    h('div.tiles', tile('Records', number(rows)), tile('Columns', number(columns.length)), tile('Malformed', number(malformed)),
      relations && tile('Duplicate records', `${relations.approximate.length ? '≈ ' : ''}${number(relations.duplicate_rows)}`)),
    notices.map((notice) => note(prose(sentence(notice)))),
    section('Columns', columnCards(page.profile)),
    skew && skewView(skew),
    keys.length > 0 && section('Candidate keys', h('ul.card.plain-list', keys.map((key) => h('li', h('code', key))))),
    pairs.length > 0 && section('Correlations', table('Correlations', ['Column', 'Column', 'Pearson'], pairs)),
  ];
}
