/** Like `Promise.all`, but rejects only after every promise has settled, so that clean-up races with nothing. */
export async function waitForAll<Value>(promises: readonly Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Runs `action` once every action passed before it has settled. */
export type Mutex = <Value>(action: () => Promise<Value>) => Promise<Value>;

export function createMutex(): Mutex {
  let previous: Promise<unknown> = Promise.resolve();
  return (action) => {
    const result = previous.then(action);
    previous = result.catch(() => {});
    return result;
  };
}
