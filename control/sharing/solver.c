/* Calls Z3 through dlopen(). One context and one incremental solver serve every proof, since making
 * them takes as long as fifty proofs do. */
#include "control/sharing/solver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <z3.h>

#include "weir/storage/base/clock.h"

#define LIBRARY "libz3.so.4"
/* Z3's own count of its work, which makes the outcome the same on a busy machine. */
#define STEPS_MAX 200000
/* For the work that Z3 does not count. */
#define TIME_MAX_MS 1000

// clang-format off
#define Z3_FUNCTIONS(X)                                                                            \
	X(mk_config) X(del_config) X(set_param_value) X(mk_context_rc) X(del_context) X(inc_ref)   \
	X(dec_ref) X(set_error_handler) X(mk_simple_solver) X(solver_inc_ref) X(solver_dec_ref)    \
	X(mk_params) X(params_inc_ref) X(params_dec_ref) X(params_set_uint) X(params_set_bool)     \
	X(solver_set_params) X(solver_push) X(solver_pop) X(solver_assert) X(solver_check)         \
	X(mk_string_symbol) X(mk_int_sort) X(mk_bool_sort) X(get_sort) X(sort_to_ast)              \
	X(mk_func_decl) X(func_decl_to_ast) X(mk_app) X(mk_int64) X(mk_true) X(mk_false) X(mk_not) \
	X(mk_and) X(mk_or) X(mk_eq) X(mk_le) X(mk_add) X(mk_sub) X(mk_mul) X(mk_div) X(mk_mod)     \
	X(mk_ite)
// clang-format on

#define DECLARE(name) typeof(Z3_##name) *name; // NOLINT(bugprone-macro-parentheses)
#define LOAD(name) is_whole = is_whole && (z3.name = dlsym(library, "Z3_" #name));

static struct {
	Z3_FUNCTIONS(DECLARE)
} z3;
static struct error load_error;
static pthread_once_t load_once = PTHREAD_ONCE_INIT;

struct solver {
	struct budget *budget;
	Z3_context context;
	Z3_solver engine;
	Z3_sort sorts[2]; /* numbers, booleans */
	Z3_ast truths[2];
	struct buffer held; /* of Z3_ast */
	size_t lasting;	    /* the bytes of it that outlive a proof */
};

static void load(void) // NOLINT(readability-function-cognitive-complexity): one line for each name
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	bool is_whole = library;

	Z3_FUNCTIONS(LOAD)
	if (!is_whole)
		error_word_sql(&load_error, "58P01", "could not load the Z3 solver: %s", dlerror());
}

static struct formula *hold(struct solver *solver, Z3_ast ast)
{
	z3.inc_ref(solver->context, ast);
	buffer_append(&solver->held, &ast, sizeof(Z3_ast));
	return (struct formula *)ast;
}

static void release(struct solver *solver, size_t kept)
{
	for (size_t i = kept / sizeof(Z3_ast); i < solver->held.size / sizeof(Z3_ast); i++)
		z3.dec_ref(solver->context, ((Z3_ast *)solver->held.data)[i]);
	solver->held.size = kept;
}

static void set_limits(struct solver *solver)
{
	Z3_context context = solver->context;
	Z3_params params = z3.mk_params(context);

	z3.params_inc_ref(context, params);
	z3.params_set_uint(context, params, z3.mk_string_symbol(context, "rlimit"), STEPS_MAX);
	z3.params_set_uint(context, params, z3.mk_string_symbol(context, "timeout"), TIME_MAX_MS);
	/* Or it would take over SIGINT. */
	z3.params_set_bool(context, params, z3.mk_string_symbol(context, "ctrl_c"), false);
	z3.solver_set_params(context, solver->engine, params);
	z3.params_dec_ref(context, params);
}

int solver_create(struct budget *budget, struct solver **result, struct error *err)
{
	pthread_once(&load_once, load);
	if (*load_error.sqlstate) {
		*err = load_error;
		return -ENOENT;
	}
	struct solver *solver = *result = memory_alloc(budget, sizeof(*solver));
	Z3_config config = z3.mk_config();

	z3.set_param_value(config, "model", "false");
	Z3_context context = z3.mk_context_rc(config);

	z3.del_config(config);
	z3.set_error_handler(context, NULL);
	*solver = (struct solver){budget, context, z3.mk_simple_solver(context), .held = {budget}};
	z3.solver_inc_ref(context, solver->engine);
	set_limits(solver);
	for (size_t i = 0; i < 2; i++) {
		solver->sorts[i] = (i ? z3.mk_bool_sort : z3.mk_int_sort)(context);
		hold(solver, z3.sort_to_ast(context, solver->sorts[i]));
		solver->truths[i] = (Z3_ast)hold(solver, (i ? z3.mk_true : z3.mk_false)(context));
	}
	solver->lasting = solver->held.size;
	budget_charge(budget, SOLVER_MEMORY);
	return 0;
}

void solver_destroy(struct solver *solver)
{
	if (!solver)
		return;
	release(solver, 0);
	z3.solver_dec_ref(solver->context, solver->engine);
	z3.del_context(solver->context);
	buffer_free(&solver->held);
	budget_refund(solver->budget, SOLVER_MEMORY);
	memory_free(solver->budget, solver);
}

struct formula *formula_number(struct solver *solver, int64_t number)
{
	return hold(solver, z3.mk_int64(solver->context, number, solver->sorts[0]));
}

struct formula *formula_truth(struct solver *solver, bool truth)
{
	return (struct formula *)solver->truths[truth];
}

struct formula *formula_unknown(struct solver *solver, const char *name, bool is_boolean,
				struct formula *const *arguments, size_t count)
{
	Z3_context context = solver->context;
	Z3_sort *sorts = memory_alloc(solver->budget, count * sizeof(Z3_sort));

	for (size_t i = 0; i < count; i++)
		sorts[i] = z3.get_sort(context, (Z3_ast)arguments[i]);
	Z3_func_decl function = z3.mk_func_decl(context, z3.mk_string_symbol(context, name),
						(unsigned)count, sorts, solver->sorts[is_boolean]);

	memory_free(solver->budget, sorts);
	hold(solver, z3.func_decl_to_ast(context, function));
	return hold(solver, z3.mk_app(context, function, (unsigned)count, (Z3_ast *)arguments));
}

/* Most parts of a model can be neither NULL nor an error, so constants are folded as they come. */

struct formula *formula_not(struct solver *solver, struct formula *operand)
{
	for (int truth = 0; truth < 2; truth++)
		if (operand == formula_truth(solver, truth))
			return formula_truth(solver, !truth);
	return hold(solver, z3.mk_not(solver->context, (Z3_ast)operand));
}

static struct formula *connect(struct solver *solver, bool is_or, struct formula *left,
			       struct formula *right)
{
	if (left == formula_truth(solver, is_or) || right == formula_truth(solver, !is_or))
		return left;
	if (right == formula_truth(solver, is_or) || left == formula_truth(solver, !is_or))
		return right;
	return hold(solver, (is_or ? z3.mk_or : z3.mk_and)(
				    solver->context, 2, (Z3_ast[]){(Z3_ast)left, (Z3_ast)right}));
}

struct formula *formula_binary(struct solver *solver, enum formula_operation operation,
			       struct formula *left, struct formula *right)
{
	Z3_context context = solver->context;
	Z3_ast pair[] = {(Z3_ast)left, (Z3_ast)right};

	switch (operation) {
	case FORMULA_EQUAL:
		return left == right ? formula_truth(solver, true)
				     : hold(solver, z3.mk_eq(context, pair[0], pair[1]));
	case FORMULA_AT_MOST:
		return hold(solver, z3.mk_le(context, pair[0], pair[1]));
	case FORMULA_ADD:
		return hold(solver, z3.mk_add(context, 2, pair));
	case FORMULA_SUBTRACT:
		return hold(solver, z3.mk_sub(context, 2, pair));
	case FORMULA_MULTIPLY:
		return hold(solver, z3.mk_mul(context, 2, pair));
	case FORMULA_DIVIDE:
		return hold(solver, z3.mk_div(context, pair[0], pair[1]));
	case FORMULA_MODULO:
		return hold(solver, z3.mk_mod(context, pair[0], pair[1]));
	default:
		return connect(solver, operation == FORMULA_OR, left, right);
	}
}

struct formula *formula_choice(struct solver *solver, struct formula *condition,
			       struct formula *if_true, struct formula *if_false)
{
	if (if_true == if_false || condition == formula_truth(solver, true))
		return if_true;
	if (condition == formula_truth(solver, false))
		return if_false;
	return hold(solver, z3.mk_ite(solver->context, (Z3_ast)condition, (Z3_ast)if_true,
				      (Z3_ast)if_false));
}

static uint64_t thread_time_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

/* Z3's timeout is on the wall clock. A check that it ends is repeated until the thread has really
 * run for half as long, so that a busy machine shares what an idle one does. */
static Z3_lbool check(struct solver *solver)
{
	const uint64_t limit_ns = TIME_MAX_MS * NS_PER_MS, used_ns = thread_time_ns();
	uint64_t start_ns;
	Z3_lbool outcome;

	do {
		start_ns = clock_now_ns();
		outcome = z3.solver_check(solver->context, solver->engine);
	} while (outcome == Z3_L_UNDEF && clock_now_ns() - start_ns >= limit_ns &&
		 thread_time_ns() - used_ns < limit_ns / 2);
	return outcome;
}

bool solver_refute(struct solver *solver, struct formula *formula)
{
	z3.solver_push(solver->context, solver->engine);
	z3.solver_assert(solver->context, solver->engine, (Z3_ast)formula);
	bool is_refuted = check(solver) == Z3_L_FALSE;

	z3.solver_pop(solver->context, solver->engine, 1);
	release(solver, solver->lasting);
	return is_refuted;
}
