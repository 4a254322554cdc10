/** The part of the API that this page uses. The package has no type declarations. */
declare module "d3-flame-graph" {
  export interface HierarchyNode<Datum> {
    readonly data: Datum;
    readonly highlight?: boolean;
  }

  export interface Chart<Datum> {
    (selection: unknown): void;
    width(pixels: number): this;
    cellHeight(pixels: number): this;
    minFrameSize(pixels: number): this;
    transitionDuration(milliseconds: number): this;
    inverted(isInverted: boolean): this;
    selfValue(isSelfValue: boolean): this;
    sort(isSortedByName: boolean): this;
    resetHeightOnZoom(isReset: boolean): this;
    /** The layout passes a datum, and a search passes its node. */
    getValue(getValue: (item: Datum | HierarchyNode<Datum>) => number): this;
    setColorMapper(getColour: (node: HierarchyNode<Datum>) => string): this;
    setLabelHandler(getLabel: (node: HierarchyNode<Datum>) => string): this;
    setDetailsHandler(onDetails: (label: string | null) => void): this;
    setSearchMatch(isMatch: (node: HierarchyNode<Datum>, term: string) => boolean): this;
    setSearchHandler(onSearch: (matches: HierarchyNode<Datum>[]) => void): this;
    onClick(onZoom: (node: HierarchyNode<Datum>) => void): this;
    search(term: string): void;
    zoomTo(node: HierarchyNode<Datum>): void;
    resetZoom(): void;
    update(): void;
  }

  export default function flamegraph<Datum>(): Chart<Datum>;
}
