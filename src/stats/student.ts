// Converts between Student's t and the z-score of equal tail probability, by Wallace's approximation, which
// has an exact inverse.

export function convertTToZ(t: number, degreesOfFreedom: number): number {
  return (
    Math.sign(t) *
    Math.sqrt(degreesOfFreedom * Math.log1p(t ** 2 / degreesOfFreedom)) *
    computeShrinkage(degreesOfFreedom)
  );
}

export function convertZToT(z: number, degreesOfFreedom: number): number {
  return (
    Math.sign(z) *
    Math.sqrt(degreesOfFreedom * Math.expm1((z / computeShrinkage(degreesOfFreedom)) ** 2 / degreesOfFreedom))
  );
}

function computeShrinkage(degreesOfFreedom: number): number {
  return (8 * degreesOfFreedom + 1) / (8 * degreesOfFreedom + 3);
}
