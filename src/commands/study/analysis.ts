import { type StudySettings, studySchema } from "../../config/study-schema.ts";
import { suggestAlternative } from "../../config/suggest.ts";
import { toFailure } from "../../result/failure.ts";
import { Redactor } from "../../result/redact.ts";
import { UserError } from "../../util/errors.ts";
import { VERSION } from "../../util/version.ts";
import { evaluateNeeds } from "./needs.ts";
import { computeNoise } from "./noise.ts";
import { type Prices, rankVariants } from "./ranking.ts";
import { type Samples, STUDY_FORMAT, type Study } from "./study.ts";

export interface AnalysisOptions extends Partial<Pick<StudySettings, "goal" | "needs">> {
  /** The variant that speed ratios are relative to. Default: the first. */
  readonly baseline?: string;
}

export function chooseBaseline(
  variants: readonly string[],
  requested: string | undefined,
): string | undefined {
  if (requested === undefined || variants.includes(requested)) return requested ?? variants[0];
  throw new UserError(
    `No variant is named "${requested}". ${suggestAlternative(requested, variants, "There are no variants.")}`,
  );
}

export function analyzeStudy(samples: readonly Samples[], prices: Prices, options: AnalysisOptions): Study {
  const { goal = studySchema.parse({}).goal, needs = {}, baseline } = options;
  const redactor = new Redactor();
  const series = samples.map((metric) =>
    computeNoise({ ...metric, name: redactor.redactName(metric.name) }, goal),
  );
  const rankings = baseline === undefined ? [] : rankVariants(series, baseline, prices);
  const study = {
    format: STUDY_FORMAT,
    noisegate: VERSION,
    kind: "study",
    goal,
    series,
    rankings,
    notes: [],
  } as const;
  try {
    return { ...study, needs: evaluateNeeds(series, needs, prices) };
  } catch (error) {
    // A misspelled metric name in `needs` is detected only after measuring, so return the samples with the
    // error.
    return { ...study, error: toFailure(error) };
  }
}
