// The nodes, and the store.
import {h, svg, advice, badge, bar, bytes, card, count, dim, figures, flagged, number, sum, swatch, table} from './dom.js';

const maxRows = 300;

export const nodesView = () => ({
  tab: 'Nodes', json: 'api/nodes',
  async load(get) {
    const nodes = await get(this.json), total = field => number(sum(nodes, n => n[field]));
    const row = n => [[h('span', 'mono', n.address), n.coordinator && [' ', badge('coordinator')]], badge(n.state), ...n.state === 'unreachable' ? Array(7).fill('') : [
      n.host, n.platform, n.slots ? bar(n.running / n.slots, 'running') : dim('store only'), `${n.running} of ${n.slots}`, number(n.queued), number(n.programs), bytes(n.memory_bytes),
    ]];
    return [
      figures({'Nodes ready': `${nodes.filter(n => n.state === 'ready').length} of ${nodes.length}`, Slots: total('slots'), 'Tasks running': total('running'), 'Tasks queued': total('queued')}),
      card('nodes', 'Nodes', '', table(['Address', 'State', 'Host', 'Platform', 'Load', '>Slots busy', '>Queued', '>Programs', '>Memory per executor'], nodes.map(row))),
    ];
  },
});

const nodeColor = id => `oklch(0.68 0.14 ${(250 + (id - 1) * 137.5) % 360})`;
const nodeTag = id => [swatch(nodeColor(id)), `n${id}`];
const rate = load => load.reads + load.writes;
const keyText = key => typeof key === 'string' ? key : `base64:${key?.base64 ?? ''}`;
const moving = shard => shard.leaving || shard.joining;
const from = s => s.collection.partitioned === 'hash' ? `slot ${s.first_slot}` : keyText(s.first_key ?? '') || 'the start';

export const storeView = () => ({
  tab: 'Store', json: 'api/store',
  async load(get) {
    const store = await get(this.json), {collections, nodes} = store;
    const shards = collections.flatMap(collection => collection.shards.map(shard => ({...shard, collection})));
    const directory = {...store.directory, collection: {name: '(directory)'}}, all = [directory, ...shards];
    const total = field => sum(collections, c => c[field]), about = collections.every(c => c.exact) ? '' : '≈ ';
    const moves = all.filter(s => moving(s) || s.state === 'splitting');
    return [
      figures({
        'Nodes up': `${nodes.filter(n => n.up).length} of ${nodes.length}`, Collections: number(collections.length), Shards: number(shards.length),
        Keys: about + number(total('keys')), Size: about + bytes(total('bytes')), 'Reads/s': number(total('reads')), 'Writes/s': number(total('writes')), Moving: number(moves.length),
      }),
      h('div', {class: 'stack', style: {display: store.advice.length ? '' : 'none'}}, store.advice.map(advice)),
      h('div', 'ringed', ring(store, all), h('div', 'stack', storeNodes(nodes), heat(collections, shards), hotKeys(store.hot_keys))),
      card('moves', 'Moves in progress', '', table(['Shard', 'Collection', 'From', 'To', 'State', '>Size'], moves.slice(0, maxRows).map(moveRow), 'Every shard is where it should be.')),
      shardTable(all),
    ];
  },
});

const hotKeys = keys => card('hot', 'Hot keys', '', table(['Key', 'Collection', '>Shard', '>Per second', '>Share'], keys.map(k =>
  [h('span', 'mono', keyText(k.key)), k.collection, k.shard, number(k.rate), `${number(100 * k.share)}%`]), 'No key stands out.'));

const tags = ids => (ids ?? []).map(id => h('span', 'replica', nodeTag(id)));
const moveRow = s => [s.id, s.collection.name, tags(s.leaving), tags(s.joining),
  badge(s.state === 'splitting' ? s.state : s.replicas.some(r => r.role === 'learner' && r.up && s.joining?.includes(r.node)) ? 'catching up' : s.joining ? 'awaits its copy' : 'leaving'), s.leader && bytes(s.bytes)];

// The band shows whose turn it is at each point. A spoke is a shard: its replicas, the leader outermost.
function ring(store, shards) {
  const at = (turn, radius) => [radius * Math.sin(2 * Math.PI * turn), -radius * Math.cos(2 * Math.PI * turn)].map(n => n.toFixed(1));
  const points = store.ring_points ?? [];
  const bands = [...Map.groupBy(points.map((p, i) => ({...p, from: points.at(i - 1).at})), p => p.node)].map(([node, arcs]) =>
    svg('path', {stroke: nodeColor(node), d: arcs.map(arc => `M${at(arc.from, 172)}A172 172 0 0 1 ${at(arc.at, 172)}`).join('')}));
  const spoke = s => svg('g', {}, svg('title', {}, `Shard ${s.id} of ${s.collection.name}: ${s.state}`),
    [...new Set([s.leader, ...s.replicas.map(r => r.node), ...s.joining ?? []])].filter(Boolean).map((node, i) => {
      const [cx, cy] = at(store.ring_places[s.id], 154 - 14 * i), joins = s.joining?.includes(node);
      return svg('circle', {cx, cy, r: node === s.leader ? 5 : 3.5, fill: nodeColor(node), class: joins ? 'moving' : '', opacity: s.leaving?.includes(node) ? 0.35 : 1});
    }));
  return card('ring', 'Ring', '', svg('svg', {class: 'ring', viewBox: '-180 -180 360 360'}, bands, shards.slice(0, 2000).map(spoke),
    svg('text', {y: 2}, count(shards.length - 1, 'shard')), svg('text', {y: 22, class: 'dim'}, `on ${count(store.nodes.length, 'node')}`)),
    h('div', 'legend', 'The band has the nodes’ points. A spoke is a shard’s replicas, the leader outermost. An outlined one is joining.'));
}

const storeNodes = nodes => card('holders', 'Nodes', '', table(['Node', 'Address', 'State', 'Zone', '>Replicas', '>Leads', '>Disk', '>Keys/s'], nodes.map(n => [
  nodeTag(n.id), h('span', 'mono', n.address), badge(n.dead ? 'dead' : !n.up ? 'down' : n.draining ? 'draining' : 'ready'), n.zone ?? dim('–'),
  number(n.replicas), number(n.leaders), n.up && bytes(n.disk_bytes), number(rate(n)),
])));

function heat(collections, shards) {
  const top = shards.reduce((most, s) => Math.max(most, rate(s)), 10);
  const shade = share => `color-mix(in oklab, var(--ember) ${Math.round(100 * Math.sqrt(share))}%, var(--sunk))`;
  const cell = s => h('div', {
    class: s.leader ? '' : 'unknown', style: {background: shade(rate(s) / top)},
    title: `Shard ${s.id}, from ${from(s)}\n${s.leader ? `${number(s.reads)} reads and ${number(s.writes)} writes a second\n${count(s.keys, 'key')}, ${bytes(s.bytes)}` : s.state}`,
  });
  const scale = h('div', 'legend end', [0, 0.25, 1].map(share => h('span', {}, swatch(shade(share)), `${number(share * top)}/s`)));
  return card('heat', 'Load', [dim('a square for each shard, in order'), scale], h('div', 'scroll', collections.length ? collections.map(c => [
    h('div', 'row', h('b', 'clip', c.name), dim(`by ${c.partitioned}, ${count(c.keys, 'key')}`), badge(c.state)),
    h('div', 'heat', shards.filter(s => s.collection === c).map(cell)),
  ]) : dim('The store is empty. Try: ', h('code', {}, 'brasa kv put default greeting hello'))));
}

function shardTable(shards) {
  const replica = r => h('span', {class: r.up || r.role === 'learner' ? 'replica' : 'replica down', title: r.up ? `term ${r.term}, applied ${r.applied}` : 'no answer'},
    nodeTag(r.node), r.role === 'learner' && dim(' learner'), r.lag > 0 && [' ', flagged(r.lag, 'warn', `−${number(r.lag)}`)]);
  const row = s => {
    const known = s.leader && s.id > 0;
    return [s.id, s.collection.name, s.id > 0 && h('span', 'mono', from(s)), badge(s.state), s.replicas.filter(r => r.role === 'leader').map(replica),
      s.replicas.filter(r => r.role !== 'leader').map(replica), number(Math.max(0, ...s.replicas.map(r => r.lag))), known && number(s.keys), known && bytes(s.bytes), known && number(rate(s))];
  };
  const rows = shards.toSorted((a, b) => (a.state === 'ok') - (b.state === 'ok')).slice(0, maxRows);
  return card('shards', 'Shards', dim(rows.length < shards.length ? `${maxRows} of ${number(shards.length)}, ` : '', 'those that are not ok first'),
    table(['Shard', 'Collection', 'From', 'State', 'Leader', 'Followers', '>Lag', '>Keys', '>Size', '>Keys/s'], rows.map(row)));
}
