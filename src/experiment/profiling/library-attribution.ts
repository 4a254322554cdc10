import { PROFILE_LIMITS, type ProfiledFunction } from "../../result/profile.ts";
import {
  type Attribution,
  type AttributionOptions,
  attributeChange,
  type WeightedSample,
} from "./attribution.ts";

/** This test runs once, and only after a function of the repository is significant, so it needs no part of that alpha. */
const LIBRARY_ALPHA = 0.03;

/**
 * As `attributeChange`. If the patch changed none of the functions that it names, as when it upgrades a dependency,
 * the slower library functions under the first one follow it.
 */
export function attributeChangeToLibraries(
  samples: readonly WeightedSample[],
  options: AttributionOptions,
): Attribution {
  const attribution = attributeChange(samples, options);
  const [caller, ...others] = attribution.functions;
  if (!caller?.inRepository || attribution.functions.some(({ changed }) => changed)) return attribution;
  const librarySamples = samples.flatMap((sample) => selectLibraryFrames(sample, caller) ?? []);
  const { functions } = attributeChange(librarySamples, { ...options, alpha: LIBRARY_ALPHA });
  return { ...attribution, functions: [caller, ...functions, ...others].slice(0, PROFILE_LIMITS.functions) };
}

/** Returns `sample` with only the frames under `caller`, if that is its innermost function of the repository. */
function selectLibraryFrames(sample: WeightedSample, caller: ProfiledFunction): WeightedSample | undefined {
  const index = sample.frames.findLastIndex(({ inRepository }) => inRepository);
  const { name, file } = sample.frames[index] ?? {};
  if (name !== caller.name || file !== caller.file || sample.location.service !== caller.service)
    return undefined;
  const frames = sample.frames.slice(index + 1);
  // A regular expression or built-in has no file, and belongs to its caller. Without debug information, no frame has one.
  const withSource = frames.filter((frame) => frame.file !== "");
  return frames.length > 0 ? { ...sample, frames: withSource.length > 0 ? withSource : frames } : undefined;
}
