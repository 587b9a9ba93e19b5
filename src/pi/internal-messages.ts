import { noticeDetailsCodec } from "../session/format/codec.ts";
import { NOTICE_TYPE } from "../session/format/constants.ts";
import type { NoticeDetails } from "../session/types.ts";

/** A nudge or a notice, as `pi.sendMessage` takes it. */
export interface InternalMessage {
  customType: string;
  content: string;
  display: boolean;
  details: unknown;
}

export const createNotice = (topic: NoticeDetails["topic"], content: string, copyOf?: number): InternalMessage => ({
  customType: NOTICE_TYPE,
  content,
  display: false,
  details: noticeDetailsCodec.encode({ topic, copyOf }),
});
