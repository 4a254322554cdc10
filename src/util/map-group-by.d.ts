interface MapConstructor {
  /** Narrows the standard declaration: a group is never empty. */
  groupBy<Key, Item>(
    items: Iterable<Item>,
    getKey: (item: Item, index: number) => Key,
  ): Map<Key, [Item, ...Item[]]>;
}
