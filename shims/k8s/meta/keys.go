// Package meta reads YuniKorn's labels and annotations. The shim and the admission webhook both
// go through it, so they cannot disagree on what a pod says.
//
// An empty value counts as absent. The functions that run for every pod only look up keys.
// Those that parse JSON (User, GangText.Parse, ParseNamespace) are pure, so a caller may keep
// their results for as long as the text stays the same.
//
// A slip whose meaning is plain, such as "hard" for "Hard", is read as it was meant and reported
// as a warning. Warnings are values: the shim makes events of them, and the webhook hands them
// to kubectl.
package meta

// Prefix begins YuniKorn's own keys.
const Prefix = "yunikorn.apache.org/"

// Keys on pods. The first two may be labels or annotations; the others are annotations.
const (
	KeyApplicationID    = Prefix + "app-id"
	KeyQueue            = Prefix + "queue"
	KeyUserInfo         = Prefix + "user.info"
	KeyAllowPreemption  = Prefix + "allow-preemption"
	KeyTaskGroups       = Prefix + "task-groups"
	KeyTaskGroupName    = Prefix + "task-group-name"
	KeyPolicyParameters = Prefix + "schedulingPolicyParameters"
)

// Annotations that only the scheduler may write on a pod.
const (
	KeyPlaceholder = "internal." + Prefix + "placeholder"
	KeyMemo        = "allot.dev/memo"
)

// Labels that predate the prefixed ones, or that Spark sets.
const (
	LabelApplicationID    = "applicationId"
	LabelQueue            = "queue"
	LabelSparkApplication = "spark-app-selector"

	labelUsername = Prefix + "username"
)

// Annotations on namespaces.
const (
	KeyNamespaceQuota      = Prefix + "namespace.quota"
	KeyNamespaceGuaranteed = Prefix + "namespace.guaranteed"
	KeyNamespaceMaxApps    = Prefix + "namespace.maxApps"
	KeyNamespaceMaxCPU     = Prefix + "namespace.max.cpu"
	KeyNamespaceMaxMemory  = Prefix + "namespace.max.memory"
	KeyParentQueue         = Prefix + "parentqueue"
	KeyNamespaceEnable     = Prefix + "namespace.enableYuniKorn"
	KeyNamespaceGenerateID = Prefix + "namespace.generateAppId"
)
