interface KeyedStore<Key, Value> {
  has(key: Key): boolean;
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** As `Map.prototype.getOrInsertComputed`, which Node 24 lacks. */
export function getOrInsert<Key, Value>(map: KeyedStore<Key, Value>, key: Key, create: () => Value): Value {
  if (!map.has(key)) map.set(key, create());
  return map.get(key) as Value;
}
