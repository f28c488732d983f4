package ui

import (
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/allot-scheduler/allot/internal/present"
)

// Problem is why a page cannot be shown.
type Problem struct {
	Code                 int
	Title, Cause, Advice string
	// Commands would put it right.
	Commands []string
	// Passing says that waiting may be enough.
	Passing bool
}

var (
	errNoPage    = status.Error(codes.NotFound, "there is no page at this address")
	errNotSynced = status.Error(codes.Unavailable, "the partition has not synced")
)

func loadMissing(*visit) (*Problem, error) { return nil, errNoPage }

func badRequest(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

func (v *visit) problem(err error) *Problem {
	cause, code := present.Sentence(status.Convert(err).Message()), status.Code(err)
	switch {
	case code == codes.Unauthenticated, code == codes.PermissionDenied:
		return &Problem{Code: http.StatusBadGateway, Title: "The core refuses this gateway", Cause: cause, Advice: "Check the gateway's --core-token-file or its certificate."}
	case code == codes.InvalidArgument:
		return &Problem{Code: http.StatusBadRequest, Title: "That cannot be shown", Cause: cause}
	case code == codes.FailedPrecondition:
		return &Problem{Code: http.StatusNotFound, Title: "Events are off", Cause: cause, Advice: present.EventsOffAdvice}
	case v.Section == "":
		return &Problem{Code: http.StatusNotFound, Title: "Not found", Cause: "There is no page at this address."}
	case !v.reached:
		return passing("The core does not answer", cause, "Check that it runs, and the gateway's --core.")
	case len(v.Sessions) == 0:
		p := passing("Waiting for a shim", "The core is up, and nothing has connected to it yet.", "Start the Kubernetes shim, or a simulated cluster:")
		p.Commands = []string{"allot-k8s shim", "allot mock tenants"}
		return p
	case v.Session == nil:
		return &Problem{Code: http.StatusNotFound, Title: "No such partition", Cause: "The core knows no partition named " + v.Partition + ".", Advice: "Choose one from the menu above."}
	case code == codes.NotFound:
		return &Problem{Code: http.StatusNotFound, Title: "Not found", Cause: cause, Advice: "It may have ended, or be in another partition."}
	case code == codes.Unavailable && !v.Session.GetSynced() && v.Session.GetLive():
		return passing("Syncing", "The shim of partition "+v.Partition+" is sending what exists.", "")
	case code == codes.Unavailable && !v.Session.GetSynced():
		return passing("Waiting for a shim", "Partition "+v.Partition+" has no shim that has synced.", "Check that its shim runs and can reach the core.")
	case code == codes.Unavailable, code == codes.DeadlineExceeded, code == codes.ResourceExhausted:
		return passing("The core does not answer", cause, "")
	default:
		return &Problem{Code: http.StatusInternalServerError, Title: "Something went wrong", Cause: cause, Advice: "The core's log may say more."}
	}
}

func passing(title, cause, advice string) *Problem {
	return &Problem{Code: http.StatusServiceUnavailable, Title: title, Cause: cause, Advice: advice, Passing: true}
}
