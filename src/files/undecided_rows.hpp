#pragma once

#include <functional>

#include "files/rows.hpp"

namespace outboxd {

/// Rows, good and bad, that wait in the scratch database until the rest of the file has been seen.
class UndecidedRows {
 public:
  explicit UndecidedRows(Scratch& scratch);

  void add(const ImportRow& row);
  void add(const LineFault& fault);

  /// Hands each back in order, and frees its space for the stage.
  void release(const std::function<void(ImportRow)>& accept, const std::function<void(const LineFault&)>& refuse);

 private:
  Scratch& scratch_;
};

}  // namespace outboxd
