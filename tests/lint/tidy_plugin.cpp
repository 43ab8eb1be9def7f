// A plugin for clang-tidy. Version 19 runs every check over every system header, and then discards
// what it found there. That takes most of its time, so this limits the checks to our own code.
// It also runs one check of our own.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/lint/nested_braces.hpp"

namespace {

class OwnDeclarations final : public clang::ASTConsumer {
  void HandleTranslationUnit(clang::ASTContext& unit) override {
    std::vector<clang::Decl*> own;
    for (clang::Decl* declaration : unit.getTranslationUnitDecl()->decls()) {
      if (!unit.getSourceManager().isInSystemHeader(declaration->getLocation())) {
        own.push_back(declaration);
      }
    }
    unit.setTraversalScope(own);
    NestedBraces(unit.getDiagnostics()).TraverseAST(unit);
  }
};

class CheckOwnCode final : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& /*compiler*/,
                                                        llvm::StringRef /*file*/) override {
    return std::make_unique<OwnDeclarations>();
  }
  bool ParseArgs(const clang::CompilerInstance& /*compiler*/,
                 const std::vector<std::string>& /*arguments*/) override {
    return true;
  }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<CheckOwnCode> kPlugin("own-code", "");

}  // namespace
