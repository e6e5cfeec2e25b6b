// Decides which object a click on overlapping boxes means.

const CORE = 0.6; // the middle of a box that its object fills, as a share of each side
const DWARFED = 3; // times the area: a person within a bus's box is not hidden by it

const area = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);

/** The object at this point, or undefined. Each object has a `label` and a `box`. */
export function pick(objects, x, y) {
  // 0 at the middle of the box and 1 on its edge.
  const reach = ({ box: [left, top, right, bottom] }) =>
    Math.max(Math.abs(2 * x - left - right) / (right - left), Math.abs(2 * y - top - bottom) / (bottom - top));
  const under = objects.filter((one) => reach(one) <= 1);
  const rivals = under.filter(
    (one) => !under.some((other) => other.label !== one.label && area(one) > DWARFED * area(other)),
  );
  // Of those that fill this point, the nearest to the camera is the one that is seen. It stands lowest in the picture.
  const [nearest] = rivals.filter((one) => reach(one) <= CORE).sort((a, b) => b.box[3] - a.box[3]);
  return nearest ?? rivals.sort((a, b) => reach(a) - reach(b))[0];
}
