/** What initializer.js uses of the generated bindings. */

declare const TEXT_ENCODER_UTF8: TextEncoder;
declare const contentGlobal: { purveyRehearse?: unknown };
declare const $memory: { buffer: ArrayBuffer };
declare let $realloc: (old: number, oldSize: number, alignment: number, size: number) => number;
declare let $dealloc: (pointer: number, size: number, alignment: number) => void;
declare let resources010GetResourceContent: unknown;
declare function export_resources_0_1_0$getResourceContent(...flat: number[]): Promise<void>;
