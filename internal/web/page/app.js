// Chooses the view that the address names, and keeps it up to date while it can be seen.
import {h, morph, badge, empty} from './dom.js';
import {programsView, programView} from './programs.js';
import {nodesView, storeView} from './cluster.js';

const interval = 1000;
const [header, main] = ['header', 'main'].map(tag => document.querySelector(tag));
let cluster, turn = 0, timer, view;

async function get(path) {
  const response = await fetch(path, {signal: AbortSignal.timeout(15000)});
  if (!response.ok) throw Object.assign(new Error((await response.text()).trim()), {status: response.status});
  return response.json();
}

// A view has the tab that it is under, the path of its JSON, and load, which returns its elements.
// It may have drawn, which is called once those are in place.
function choose() {
  const [, tab, id, job] = location.hash.split('/');
  if (tab === 'nodes') return nodesView();
  if (tab === 'store') return storeView();
  return id ? programView(id, Number(job) || 0) : programsView();
}

function showHeader(error) {
  const tab = name => h('a', {class: name === view.tab ? 'tab on' : 'tab', href: `#/${name.toLowerCase()}`}, name);
  morph(header, h('div', {},
    h('a', {class: 'brand', href: '#/programs'}, h('img', {src: 'icon.svg', width: 20, alt: ''}), 'Brasa'),
    (cluster ? ['Programs', 'Nodes', 'Store'] : ['Programs']).map(tab),
    h('span', 'end dim clip', error?.message),
    h('a', {class: 'dim', href: view.json}, 'JSON'), cluster && h('a', {class: 'dim', href: 'metrics'}, 'Metrics'),
    badge(error ? 'offline' : 'live')));
}

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  let content, error;
  try {
    if (cluster === undefined) {
      const list = await get('api/programs');
      cluster = list.cluster;
      if (!cluster && !location.hash && list.programs.length) return location.replace(`#/programs/${list.programs[0].id}`);
    }
    content = await view.load(get);
  } catch (e) {
    if (e.status === 404 || e.status === 401) content = empty('Nothing to show', e.message);
    else if (!view.shown) content = empty('No answer yet', (error = e).message);
    else error = e; // what was last seen stays
  }
  if (mine !== turn) return;
  showHeader(error);
  if (content) {
    morph(main, h('div', {}, content));
    view.shown = !error;
    view.drawn?.();
  }
  if (!document.hidden) timer = setTimeout(refresh, interval);
}

function navigate() {
  view = choose();
  refresh();
}

addEventListener('hashchange', navigate);
addEventListener('resize', () => view.drawn?.());
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => view.drawn?.());
document.addEventListener('visibilitychange', () => document.hidden || refresh());
navigate();
