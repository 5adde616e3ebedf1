// A job's stages, from left to right, each with the calls that run in it.
import {h, svg, bar, bytes, count, dim, duration, flagged, number, site, swatch, tone} from './dom.js';

const width = 280, gapX = 40, gapY = 12, lineHeight = 19, frame = 33, maxSteps = 8;

export const stageColor = i => `--task${i % 3}`;

function lines(stage, i, state) {
  const row = (...cells) => h('div', 'row', cells);
  const fact = (name, ...value) => row(dim(name), h('span', 'end', value));
  const steps = stage.steps ?? [], hidden = steps.length - maxSteps, skew = stage.skew;
  const calls = steps.slice(Math.max(hidden, 0)).map(step => h('div', {class: 'row', title: `${step.file}:${step.line}\n${step.note ?? ''}`},
    h('span', 'mono clip', step.name, step.note === 'read the cache' && dim(' (read)')), h('span', 'mono dim end clip', site(step))));
  const times = skew?.total > 0 && skew.largest * skew.partitions / skew.total;
  return [
    row(h('b', {}, swatch(`var(${stageColor(i)})`), `Stage ${i + 1}`), h('span', 'end dim', state === 'reused' ? 'stored earlier' : `${number(stage.done)} of ${count(stage.tasks, 'task')}`)),
    hidden > 0 && row(dim(`${hidden} more calls, then`)), ...calls,
    stage.attempts > 0 && fact('Task time', duration(stage.busy_us), stage.longest_us > 0 && dim(`, longest ${duration(stage.longest_us)}`)),
    (skew || stage.shuffle_bytes > 0) && fact('Shuffled', bytes(skew?.total ?? stage.shuffle_bytes)),
    times && skew.partitions > 1 && h('div', {class: 'row', title: `The largest of ${skew.partitions} partitions has ${bytes(skew.largest)}`},
      dim('Skew'), h('div', 'outline end', skew.outline.map(size => h('div', {style: {height: `${100 * size / skew.largest}%`}}))),
      h('span', times >= 3 ? 'toned warn' : '', `${times.toFixed(1)}× mean`)),
    stage.spill_bytes > 0 && fact('Spilled', flagged(1, 'warn', bytes(stage.spill_bytes))),
    stage.failed > 0 && fact('Failed or lost', flagged(stage.failed, 'bad')),
    stage.recomputed > 0 && fact('Recomputed', number(stage.recomputed)),
    stage.backups > 0 && fact('Backups', number(stage.backups)),
  ].filter(Boolean);
}

function stateOf(stage, job) {
  if (stage.reused || job.state === 'done' && !stage.attempts) return 'reused';
  if (stage.done >= stage.tasks) return 'done';
  return stage.inputs.every(i => job.stages[i].done >= job.stages[i].tasks) || stage.attempts ? job.shown : 'waiting';
}

export function stageGraph(job) {
  const boxes = [], bottoms = [];
  job.stages.forEach((stage, i) => {
    const state = stateOf(stage, job), [title, ...rest] = lines(stage, i, state);
    const column = Math.max(-1, ...stage.inputs.map(input => boxes[input].column)) + 1;
    const box = {column, x: column * (width + gapX), y: bottoms[column] ?? 0, height: frame + lineHeight * (rest.length + 1)};
    bottoms[column] = box.y + box.height + gapY;
    box.element = h('div', {class: `stage ${state} ${tone(state)}`, style: {left: `${box.x}px`, top: `${box.y}px`, width: `${width}px`, height: `${box.height}px`}},
      title, bar(state === 'reused' ? 1 : stage.done / stage.tasks, state), rest);
    boxes.push(box);
  });
  const edges = job.stages.flatMap((stage, i) => stage.inputs.map(input => {
    const x1 = boxes[input].x + width, y1 = boxes[input].y + 44, x2 = boxes[i].x - 2, y2 = boxes[i].y + 44;
    return svg('path', {d: `M${x1} ${y1}H${x2 - gapX + 2}C${x2 - 16} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}m-5 -4l5 4l-5 4`});
  }));
  const size = {width: bottoms.length * (width + gapX) - gapX, height: Math.max(...bottoms) - gapY};
  return h('div', 'scroll', h('div', {class: 'graph', style: {width: `${size.width}px`, height: `${size.height}px`}}, svg('svg', size, edges), boxes.map(box => box.element)));
}
