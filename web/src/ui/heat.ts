/** The regret at which each shade after the first begins. */
export const SHADES = [0.05, 0.25, 1, 2.5, 5];

/** The class that colours a regret. */
export function shade(regret: number): string {
  return `heat${SHADES.filter((least) => regret >= least).length}`;
}
