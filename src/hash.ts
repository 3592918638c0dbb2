import { hash } from 'node:crypto';
import type { Json } from '../machines/conversation.ts';
import { canonical } from '../machines/json.ts';

/** In hexadecimal. */
export const sha256 = (data: string | Uint8Array): string => hash('sha256', data);

/** A short hash that does not depend on the order of an object's keys. */
export const hashOf = (value: Json): string => sha256(canonical(value)).slice(0, 12);
