/**
 * The caller. The host shares a cached result only among callers who would answer alike, so ask
 * as little as you need: `hasRole` keeps one result per answer, `id` one per account.
 */

export { claim, hasRole, hasScope, id } from "purvey:provider/account@0.1.0";
