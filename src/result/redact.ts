import type { Round, Trial } from "./log.ts";
import { type Frame, PROFILE_LIMITS, type Profile } from "./profile.ts";
import type { Failure, Result } from "./result.ts";
import { createMasker, findSecrets, isDistinctive, maskTruncated } from "./secrets.ts";

/**
 * Removes secrets from what a run reports. A CI system masks secrets in its log, but not in a comment, an artifact or
 * the history, and does not tell a step which values are secret. Every method is idempotent, and none changes a number.
 */
export class Redactor {
  /** For free text: messages, notes and command output. */
  readonly redactText: (text: string) => string;
  /** For text that holds identifiers and numbers, which a short or common secret must not change. */
  readonly redactData: (text: string) => string;
  private readonly redactedNames = new Map<string, string>();
  private readonly maskedNameCounts = new Map<string, number>();

  constructor(declaredSecrets: readonly string[] = [], env: NodeJS.ProcessEnv = process.env) {
    const secrets = findSecrets(env, declaredSecrets);
    const distinctive = secrets.filter(isDistinctive);
    const maskSecrets = createMasker(secrets);
    this.redactText = (text) => maskTruncated(maskSecrets(text), distinctive);
    this.redactData = createMasker(distinctive);
  }

  /** As `redactData`, but distinct names stay distinct, so that two metrics are never pooled. */
  redactName(name: string): string {
    let redacted = this.redactedNames.get(name);
    if (redacted === undefined) {
      redacted = this.redactData(name);
      if (redacted !== name) {
        const count = (this.maskedNameCounts.get(redacted) ?? 0) + 1;
        this.maskedNameCounts.set(redacted, count);
        if (count > 1) redacted = `${redacted} #${count}`;
      }
      this.redactedNames.set(name, redacted);
    }
    return redacted;
  }

  redactFailure(failure: Failure): Failure {
    const { message, output } = failure;
    return {
      ...failure,
      message: this.redactText(message),
      ...(output !== undefined && { output: this.redactText(output) }),
    };
  }

  redactTrial<Measured extends Pick<Trial, "samples" | "leftovers">>(trial: Measured): Measured {
    return {
      ...trial,
      // Samples take most of a large run's memory, so an unchanged one is not copied.
      samples: trial.samples.map((sample) => {
        const name = this.redactName(sample.name);
        return name === sample.name ? sample : { ...sample, name };
      }),
      ...(trial.leftovers && { leftovers: trial.leftovers.map(this.redactText) }),
    };
  }

  redactRound(round: Round): Round {
    return { ...round, trials: round.trials.map((trial) => this.redactTrial(trial)) };
  }

  redactProfile(profile: Profile): Profile {
    // A mask may be longer than the secret that it replaces.
    const truncate = (text: string): string => text.slice(0, PROFILE_LIMITS.textLength);
    const redactFrame = <Named extends Frame>(frame: Named): Named => ({
      ...frame,
      name: truncate(this.redactData(frame.name)),
      file: truncate(this.redactData(frame.file)),
    });
    return {
      ...profile,
      name: this.redactName(profile.name),
      ...(profile.message !== undefined && { message: truncate(this.redactText(profile.message)) }),
      functions: profile.functions.map(redactFrame),
      targets: profile.targets.map((target) => ({ ...target, frames: target.frames.map(redactFrame) })),
    };
  }

  /** The task names of a plan stay: they come from the repository, and `gate` matches shards by them. */
  redactResult(result: Result): Result {
    const { sides, plan, error, profiles, noteDetails = [] } = result;
    const notes = noteDetails.map((note) => ({ ...note, message: this.redactText(note.message) }));
    return {
      ...result,
      ...(sides && {
        sides: {
          base: { ...sides.base, label: this.redactData(sides.base.label) },
          patch: { ...sides.patch, label: this.redactData(sides.patch.label) },
        },
      }),
      rounds: result.rounds.map((round) => this.redactRound(round)),
      metrics: result.metrics.map((metric) => ({
        ...metric,
        task: plan ? metric.task : this.redactName(metric.task),
        name: this.redactName(metric.name),
        ...(metric.reason !== undefined && { reason: this.redactData(metric.reason) }),
      })),
      ...(profiles && { profiles: profiles.map((profile) => this.redactProfile(profile)) }),
      notes: [...new Set(result.notes.map(this.redactText))],
      noteDetails: [...new Map(notes.map((note) => [note.message, note])).values()],
      command: result.command.map(this.redactData),
      ...(error && { error: this.redactFailure(error) }),
    };
  }
}
