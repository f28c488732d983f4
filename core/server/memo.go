package server

import (
	"google.golang.org/protobuf/proto"

	"github.com/allot-scheduler/allot/api/allotv1"
	"github.com/allot-scheduler/allot/core/access"
	"github.com/allot-scheduler/allot/core/engine"
)

func encodeMemo(memo engine.Memo) []byte {
	// Marshal fails only for invalid UTF-8, and the groups alone come from where that is possible.
	data, _ := proto.Marshal(&allotv1.StoredMemo{
		Revision: memo.Revision, Queue: memo.Queue, Dynamic: memo.Dynamic,
		User: memo.User.Name, Groups: each(memo.User.Groups, validText),
		GangAttempt: uint32(memo.Gang.Attempt), GangPhase: allotv1.StoredGangPhase(memo.Gang.Phase),
		GangSince: int64(memo.Gang.Since), GangDeadline: int64(memo.Gang.Deadline), GangWhole: memo.Gang.Whole,
	})
	return data
}

func decodeMemo(data []byte) (*engine.Memo, error) {
	var stored allotv1.StoredMemo
	if err := proto.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	phase := narrow[engine.GangPhase](stored.GangPhase)
	if phase > engine.GangFailed {
		// A later version wrote it. As a formed gang it is neither started again nor failed.
		phase = engine.GangFormed
	}
	return &engine.Memo{
		Revision: stored.Revision, Queue: stored.Queue, Dynamic: stored.Dynamic,
		User: access.User{Name: stored.User, Groups: stored.Groups},
		Gang: engine.GangMemo{
			Attempt: int(stored.GangAttempt), Phase: phase, Whole: stored.GangWhole,
			Since: engine.Time(stored.GangSince), Deadline: engine.Time(stored.GangDeadline),
		},
	}, nil
}
