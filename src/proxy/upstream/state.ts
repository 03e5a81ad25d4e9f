import type { Failure } from "../../base/failure.ts";
import type { Upstream } from "./upstream.ts";

/** Whether requests can go to a server. `ReloadProxy` alone changes it, as the supervisor goes through its phases. */
export type UpstreamState =
  /** Every phase of a reload. The server is the old one, the new one that is starting, or none in between. */
  | { status: "reloading"; upstream: Upstream | undefined }
  | { status: "ready"; upstream: Upstream }
  /** The build has failed. The old server still runs, and must not run a call. */
  | { status: "outdated"; upstream: Upstream; failure: Failure }
  /** The start has failed, or the build has and there is no old server. */
  | { status: "down"; upstream?: undefined; failure: Failure };
