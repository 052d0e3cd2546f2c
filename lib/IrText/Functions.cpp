#include "IrText/Functions.h"

#include "IrText/Respell.h"

namespace kiln::irtext {

static Function readFunction(const Editor &tokens, size_t keyword) {
  Function function{keyword, keyword};
  for (size_t &name = function.name;
       name < tokens.size() && !tokens[name].starts_with("@"); ++name)
    function.isKernel |=
        tokens[name] == "amdgpu_kernel" || tokens[name] == "ptx_kernel";
  size_t index = tokens.closing(function.name + 1) + 1;
  if (tokens[index].ends_with("unnamed_addr"))
    ++index;
  if (tokens[index] == "addrspace")
    index = tokens.closing(index + 1) + 1;
  function.attributes = index;
  if (tokens[keyword] == "declare")
    return function;
  // Metadata may be attached in braces of its own.
  for (; index < tokens.size(); ++index) {
    if (tokens[index] == "{" && tokens[index - 1] != "!")
      break;
    if (opens(tokens[index]))
      index = tokens.closing(index);
  }
  function.body = index;
  return function;
}

std::vector<Function> functionsIn(const Editor &tokens) {
  std::vector<Function> functions;
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index] != "define" && tokens[index] != "declare")
      continue;
    Function function = readFunction(tokens, index);
    if (tokens[function.name + 1] == "(" && function.body < tokens.size())
      functions.push_back(function);
    index = std::max(function.attributes - 1, function.body);
  }
  return functions;
}

size_t endOfType(const Editor &tokens, size_t first) {
  size_t last = opens(tokens[first]) ? tokens.closing(first) : first;
  while (true) {
    if (tokens[last + 1] == "*")
      ++last;
    else if (tokens[last + 1] == "addrspace")
      last = tokens.closing(last + 2);
    else if (tokens[last + 1] == "(")
      last = tokens.closing(last + 1);
    else
      return last;
  }
}

std::vector<Parameter> parametersOf(const Editor &tokens,
                                    const Function &function) {
  std::vector<Parameter> parameters;
  for (size_t index : tokens.items(function.name + 1)) {
    size_t last = endOfType(tokens, index);
    Parameter parameter{tokens.span(index, last).str()};
    bool isHidden = false;
    for (index = last + 1;
         index < tokens.size() && tokens[index] != "," && tokens[index] != ")";
         ++index) {
      isHidden |= tokens[index] == "\"amdgpu-hidden-argument\"";
      if (tokens[index] == "byval" || tokens[index] == "byref")
        parameter.inMemory = tokens.span(index, tokens.closing(index + 1));
      if (opens(tokens[index]))
        index = tokens.closing(index);
    }
    if (!isHidden)
      parameters.push_back(std::move(parameter));
  }
  return parameters;
}

std::string withoutBodies(llvm::StringRef source) {
  Editor tokens(source);
  for (const Function &function : functionsIn(tokens)) {
    if (!function.body)
      continue;
    size_t end = tokens.closing(function.body);
    tokens.erase(function.body + 1, end - 1);
    tokens.insertBefore(end, function.isKernel ? "ret void" : "unreachable");
  }
  eraseUseOrders(tokens);
  return tokens.result();
}

} // namespace kiln::irtext
