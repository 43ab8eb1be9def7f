#pragma once

#include <clang/AST/RecursiveASTVisitor.h>

#include <algorithm>

inline bool has_throwing_call(const clang::Stmt* statement) {
  if (statement == nullptr || llvm::isa<clang::LambdaExpr>(statement)) return false;
  if (const auto* call = llvm::dyn_cast<clang::CallExpr>(statement)) {
    const clang::FunctionDecl* callee = call->getDirectCallee();
    if (callee == nullptr || !clang::isNoexceptExceptionSpec(callee->getExceptionSpecType()))
      return true;
  }
  return std::any_of(statement->child_begin(), statement->child_end(), has_throwing_call);
}

inline bool is_bare_aggregate(const clang::Expr* value) {
  const auto* list = llvm::dyn_cast_or_null<clang::InitListExpr>(value);
  if (list == nullptr || !list->getType().isDestructedType()) return false;
  return list->getSyntacticForm() != nullptr && list->getSyntacticForm()->getNumInits() > 0;
}

// In `Outer{{name, 1}, may_throw()}`, GCC 12 destroys the inner aggregate twice if that call
// throws. `Outer{Inner{name, 1}, may_throw()}` is safe, so this asks for that.
class NestedBraces final : public clang::RecursiveASTVisitor<NestedBraces> {
 public:
  explicit NestedBraces(clang::DiagnosticsEngine& diagnostics) : diagnostics_(diagnostics) {}

  bool VisitInitListExpr(clang::InitListExpr* written) {
    const clang::InitListExpr* list =
        written->isSemanticForm() ? written : written->getSemanticForm();
    if (!list->getType()->isRecordType()) return true;
    const auto values = list->inits();
    const auto* bare = std::find_if(values.begin(), values.end(), is_bare_aggregate);
    if (bare != values.end() && std::any_of(bare + 1, values.end(), has_throwing_call)) {
      diagnostics_.Report(
          (*bare)->getBeginLoc(),
          diagnostics_.getCustomDiagID(
              clang::DiagnosticsEngine::Error,
              "name this type, or GCC 12 destroys it twice if a later call throws"));
    }
    return true;
  }

 private:
  clang::DiagnosticsEngine& diagnostics_;
};
